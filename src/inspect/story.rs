//! Gives the flat stream of events its shape: which step happens inside which.
//!
//! An event's own depth counts calls. That is not enough, since the runtime sends `+initialize`, asks resolvers and
//! deallocates from within one call, so each open [`Scope`] says which events belong to it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::Editor;
use super::narration::Narrator;
use super::{Cut, Inspector, Step, StepKind};
use crate::runtime::{Class, ClassFlag, Event, FastPath, Id, Record, Sel, ThreadId, Trace};
use crate::text::text;

/// What a story is about.
#[derive(Clone, Debug, Default)]
pub struct Telling {
    /// Only deallocation, with no word of how its messages are dispatched.
    pub teardown: bool,
    pub retains: bool,
    /// Only the sends that match, and what happens inside them.
    pub glob: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Send {
        selector: Sel,
        class: Class,
        dispatched: bool,
    },
    Lookup {
        selector: Sel,
        answered: bool,
    },
    /// A class's `+initialize`, or a resolver: over once its one send is.
    Errand {
        begun: bool,
    },
    Set {
        unlocked: bool,
    },
    /// An owner lets go of this object.
    Drop(Id),
    Dealloc {
        object: Id,
        class: Class,
    },
    Destruct {
        object: Id,
        class: Class,
    },
    Load,
    /// A fast path does the work of a message.
    Skip(ClassFlag),
}

impl Kind {
    fn opened_by(event: &Event) -> Option<Self> {
        Some(match *event {
            Event::Send { selector, class, .. } => Self::Send { selector, class, dispatched: false },
            Event::Lookup { selector, .. } => Self::Lookup { selector, answered: false },
            Event::Initialize { .. } | Event::Resolve { .. } => Self::Errand { begun: false },
            Event::Load { .. } => Self::Load,
            Event::Skipped { path, .. } => Self::Skip(path.flag),
            Event::AssociationSet { .. } => Self::Set { unlocked: false },
            Event::AssociationReleased { value: object, .. } | Event::StoreStrong { old: object, .. } => {
                Self::Drop(object)
            }
            Event::DeallocBegan { object, class } => Self::Dealloc { object, class },
            Event::CxxDestruct { object, class } => Self::Destruct { object, class },
            _ => return None,
        })
    }
}

pub(super) struct Scope {
    pub kind: Kind,
    depth: usize,
    /// The indentation of what happens inside it.
    level: usize,
    /// Its own steps are told.
    pub told: bool,
    /// The code that is running inside it is the library's.
    pub in_library: bool,
    /// Its selector, once it has gone to `_objc_msgForward`.
    pub forwarding: Option<Sel>,
    /// It is, or is inside, a send that the glob matches.
    selected: bool,
    /// A resolver has been asked, so the search that follows is a repeat.
    pub resolved: bool,
}

impl Scope {
    fn contains(&self, Record { event, depth, .. }: &Record) -> bool {
        if *depth != self.depth {
            return *depth > self.depth;
        }
        match (self.kind, event) {
            (Kind::Send { dispatched, .. }, _) => !dispatched,
            (Kind::Lookup { .. }, Event::Returned) => true,
            (Kind::Lookup { selector, .. }, Event::Lookup { selector: again, .. })
                if self.resolved && selector == *again =>
            {
                true
            }
            (
                Kind::Lookup { answered, .. },
                Event::Lookup { .. } | Event::Initialize { .. } | Event::Realize { .. },
            ) => !answered,
            (Kind::Lookup { selector, .. }, event) => {
                lookup_selector(event) == Some(selector) || matches!(event, Event::CacheChanged { .. })
            }
            (Kind::Errand { begun }, _) => !begun,
            // The `init` of `objc_alloc_init` is no part of the allocation.
            (Kind::Skip(ClassFlag::DefaultAWZ), event) => matches!(event, Event::Allocated { .. }),
            (Kind::Skip(_), _) => true,
            (Kind::Set { unlocked }, event) => {
                !unlocked || matches!(event, Event::HasAssocSet { .. } | Event::AssociationReleased { .. })
            }
            (Kind::Drop(own), Event::Release { object, .. } | Event::DeallocBegan { object, .. }) => own == *object,
            // The release may be a message, whose own steps a teardown does not gather into a scope.
            (Kind::Drop(own), Event::Send { receiver, .. }) => own == *receiver,
            (Kind::Drop(_), Event::Lookup { .. } | Event::CacheChanged { .. } | Event::Dispatch { .. }) => true,
            (Kind::Drop(_), event) if lookup_selector(event).is_some() => true,
            (Kind::Drop(_), Event::Retain { .. }) | (Kind::Dealloc { .. }, _) => true,
            (Kind::Drop(_) | Kind::Destruct { .. } | Kind::Load, _) => false,
        }
    }
}

/// The selector, for the events that are the steps of a lookup.
fn lookup_selector(event: &Event) -> Option<Sel> {
    match *event {
        Event::CacheHit { selector, .. }
        | Event::CacheMiss { selector, .. }
        | Event::Searched { selector, .. }
        | Event::CacheFill { selector, .. }
        | Event::NotCached { selector, .. }
        | Event::Resolve { selector, .. }
        | Event::Resolved { selector, .. } => Some(selector),
        _ => None,
    }
}

struct Story<'a, 'i, 'm> {
    inspector: &'a Inspector<'i, 'm>,
    telling: &'a Telling,
    narrator: Narrator<'a, 'i, 'm>,
    thread: ThreadId,
    /// The open scopes of that thread, and those of the others.
    scopes: Vec<Scope>,
    parked_scopes: FxHashMap<ThreadId, Vec<Scope>>,
    steps: Cut<Step>,
    /// The objects that the library made for itself, whose ends are as dull as their beginnings.
    unseen: FxHashSet<Id>,
}

impl Inspector<'_, '_> {
    pub fn story(&self, trace: &Trace, telling: &Telling) -> Cut<Step> {
        let narrator = Narrator { inspector: self, classes: classes_of(trace) };
        let mut story = Story {
            inspector: self,
            telling,
            narrator,
            thread: ThreadId::MAIN,
            scopes: Vec::new(),
            parked_scopes: FxHashMap::default(),
            steps: Cut::default(),
            unseen: FxHashSet::default(),
        };
        trace.records.iter().for_each(|record| story.add(record));
        if trace.dropped > 0 {
            let text = text!("{} later events were not recorded", trace.dropped);
            story.steps.items.push(Step::new(0, StepKind::Miss, text));
        }
        story.steps.without_lone_lane()
    }
}

/// What each object was, since it may be gone by now.
fn classes_of(trace: &Trace) -> FxHashMap<Id, Class> {
    let class_of = |record: &Record| match record.event {
        Event::Allocated { object, class, .. }
        | Event::DeallocBegan { object, class }
        | Event::Freed { object, class } => Some((object, class)),
        _ => None,
    };
    trace.records.iter().filter_map(class_of).collect()
}

impl<'i, 'm> Story<'_, 'i, 'm> {
    fn add(&mut self, record: &Record) {
        if let Event::Switch { to, .. } = record.event {
            return self.switch(&record.event, to);
        }
        while self.scopes.pop_if(|scope| !scope.contains(record)).is_some() {}
        let event = &record.event;
        if self.is_passed_over(event) {
            return;
        }
        let outer = self.scopes.last();
        let selected =
            self.telling.glob.is_none() || outer.is_some_and(|scope| scope.selected) || self.matches_glob(event);
        let (level, in_library) = outer.map_or((0, false), |scope| (scope.level, scope.in_library));
        let told = selected && self.editor(in_library).tells(event);
        if told {
            self.tell(event, level);
        }
        self.advance(event, told);
        if let (Event::Allocated { object, .. }, false) = (event, told) {
            self.unseen.insert(*object);
        }
        if let Some(kind) = Kind::opened_by(event) {
            let in_library = in_library || (selected && !told && matches!(kind, Kind::Errand { .. }));
            self.scopes.push(Scope {
                kind,
                depth: record.depth,
                level: level + usize::from(told),
                told,
                in_library,
                forwarding: None,
                selected,
                resolved: false,
            });
        }
    }

    fn tell(&mut self, event: &Event, depth: usize) {
        if self.steps.items.len() < self.inspector.long_limit() {
            let (kind, text) = self.narrator.tell(event, self.scopes.last().map(|scope| scope.kind));
            self.steps.items.push(Step { depth, kind, text, thread: Some(self.thread.0) });
        } else {
            self.steps.omitted += 1;
        }
    }

    fn switch(&mut self, event: &Event, to: ThreadId) {
        if self.telling.glob.is_none() && !self.telling.teardown {
            self.tell(event, 0);
        }
        self.parked_scopes.insert(self.thread, std::mem::take(&mut self.scopes));
        (self.thread, self.scopes) = (to, self.parked_scopes.remove(&to).unwrap_or_default());
    }

    fn editor(&self, in_library: bool) -> Editor<'_, 'i, 'm> {
        let Self { inspector, telling, scopes, unseen, .. } = self;
        Editor { inspector, telling, scopes, unseen, in_library }
    }

    /// The events that neither are told nor shape the story.
    fn is_passed_over(&self, event: &Event) -> bool {
        let outer = self.scopes.last().map(|scope| scope.kind);
        match (event, outer) {
            (Event::Returned, _) => true,
            (Event::Skipped { .. }, _) => self.telling.teardown,
            (Event::Dispatch { selector, .. }, _) if self.telling.teardown => {
                *selector != self.inspector.rt.known().dealloc
            }
            (Event::Send { .. } | Event::Lookup { .. } | Event::Initialize { .. } | Event::Resolve { .. }, _)
                if self.telling.teardown =>
            {
                true
            }
            (
                Event::Lookup { selector, .. },
                Some(Kind::Send { selector: own, dispatched: false, .. } | Kind::Lookup { selector: own, .. }),
            ) => *selector == own,
            _ => false,
        }
    }

    /// Moves the innermost scope on to its next phase.
    fn advance(&mut self, event: &Event, told: bool) {
        let Some(scope) = self.scopes.last_mut() else { return };
        match (&mut scope.kind, event) {
            (Kind::Send { dispatched, .. }, Event::Dispatch { imp, selector, forwarded }) => {
                *dispatched = true;
                scope.forwarding = forwarded.then_some(*selector);
                // Where the send itself was not told, its call stands for it.
                scope.level += usize::from(told && !scope.told);
                scope.told |= told;
                scope.in_library = self.inspector.machine.native_at(*imp).is_some();
            }
            (_, Event::Resolve { .. }) => scope.resolved = true,
            (
                Kind::Lookup { answered, .. },
                Event::Searched { found: Some(_), .. }
                | Event::CacheHit { .. }
                | Event::CacheFill { .. }
                | Event::NotCached { .. },
            ) => {
                *answered = true;
            }
            (Kind::Errand { begun }, Event::Send { .. }) => *begun = true,
            (Kind::Set { unlocked }, Event::AssociationsUnlocked) => *unlocked = true,
            (_, &Event::DeallocEnded { object, class }) => {
                let start = self.scopes.iter().rposition(|scope| scope.kind == Kind::Dealloc { object, class });
                self.scopes.truncate(start.unwrap_or(self.scopes.len()));
            }
            _ => {}
        }
    }

    /// A teardown and a `+load` answer to their methods' names, though no such message need be sent.
    fn matches_glob(&self, event: &Event) -> bool {
        let (Some(glob), inspector) = (&self.telling.glob, self.inspector) else { return false };
        let (class, selector) = match *event {
            Event::Send { class, selector, .. } | Event::Skipped { class, path: FastPath { selector, .. }, .. } => {
                (class, inspector.rt.selector_name(selector))
            }
            Event::DeallocBegan { class, .. } => (class, "dealloc".into()),
            Event::CxxDestruct { class, .. } => (class, ".cxx_destruct".into()),
            Event::Load { imp, .. } if glob_matches(glob, &inspector.function(imp)) => return true,
            Event::Load { class, .. } => (inspector.isa_link(class), "load".into()),
            _ => return false,
        };
        inspector.message_matches(glob, class, &selector)
    }
}

impl Inspector<'_, '_> {
    /// A glob may name the selector, the receiver's class, or the method in that class or in an ancestor.
    pub(super) fn message_matches(&self, glob: &str, class: Class, selector: &str) -> bool {
        let labels = self.ancestry(class).into_iter().map(|class| self.send_label(class, selector));
        labels.chain([selector.into()]).any(|label| glob_matches(glob, &label)) || glob == self.rt.class_name(class)
    }
}

/// Only `*` is special: brackets are part of a method's name.
pub fn glob_matches(glob: &str, text: &str) -> bool {
    let Some((start, (middle, end))) =
        glob.split_once('*').map(|(start, rest)| (start, rest.rsplit_once('*').unwrap_or(("", rest))))
    else {
        return glob == text;
    };
    let inside = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    inside.and_then(|inside| middle.split('*').try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::glob_matches;

    #[test]
    fn a_star_matches_any_text() {
        assert!(glob_matches("-[User set*]", "-[User setName:]"));
        assert!(glob_matches("*[* a*b*]", "+[User ab]"));
        assert!(!glob_matches("-[User set*]", "-[User name]"));
        assert!(!glob_matches("ab*ba", "aba"));
    }
}
