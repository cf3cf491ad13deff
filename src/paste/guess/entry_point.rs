//! Calls the method that the post's app would have called, or else says what to type.

use super::Paste;
use super::piece::{Piece, Word, first_word};
use crate::paste::lines;
use crate::paste::repair::Repair;
use crate::syntax::ast::{BaseType, Derived, Item, Method, MethodParameter, Name};
use crate::syntax::{Diagnostic, Span, Step};

const APPEARANCE: [&str; 4] = ["viewWillAppear:", "viewWillLayoutSubviews", "viewDidLayoutSubviews", "viewDidAppear:"];
const TOUCH: &str = "touchesBegan:withEvent:";
const LOGGERS: [&str; 3] = ["NSLog", "printf", "puts"];
/// The runtime or Foundation sends these, so nobody is expected to.
const CALLBACKS: [&str; 12] = [
    "load",
    "initialize",
    "init",
    "dealloc",
    "description",
    "observeValueForKeyPath",
    "resolveInstanceMethod",
    "resolveClassMethod",
    "forwardingTargetForSelector",
    "methodSignatureForSelector",
    "forwardInvocation",
    "didReceiveMemoryWarning",
];

/// A method of the paste, with the index of its piece and its class.
struct Defined<'p> {
    index: usize,
    class: Name,
    method: &'p Method,
}

/// Text to insert before the piece at an index, and the note for it.
type Call = (usize, String, Diagnostic);

impl Paste<'_> {
    /// `steps` are the paste's own, as they were read.
    pub(super) fn call_entry_point(&mut self, steps: &[Step]) {
        if self.pieces.iter().any(Piece::is_main) {
            return;
        }
        let calls = match self.view_did_load() {
            Some(call) => [self.touch(), Some(call)],
            None => [None, self.lone_method(steps).or_else(|| self.advice())],
        };
        // The later ones go in first, so that the indexes of the others hold.
        for (index, text, note) in self.run_loop_advice().into_iter().chain(calls.into_iter().flatten()) {
            self.insert(index, &text, Some(note));
        }
    }

    /// A post's reader taps the screen once the view has loaded.
    fn touch(&self) -> Option<Call> {
        let is_touch = |it: &&Defined<'_>| &*it.method.selector.name == TOUCH && self.is_controller(&it.class);
        let uncalled = self.uncalled();
        let touch = uncalled.iter().find(is_touch).filter(|it| self.class_of_self(self.pieces.len()) == it.class)?;
        let note = format!("nothing here touches the screen; to run it, type `{}`", self.sending(touch));
        Some((self.pieces.len(), String::new(), Diagnostic::note(touch.method.selector.span, note)))
    }

    /// An app's run loop goes round by itself, and a session's only while it has work.
    fn run_loop_advice(&self) -> Option<Call> {
        let adds = self.pieces.iter().flat_map(|piece| &piece.words).find(|it| &*it.text == "CFRunLoopAddObserver")?;
        let note = "the main run loop rests while it has no work, so its observers hear nothing; `wait 1` runs it";
        let is_main = self.pieces.iter().any(|it| it.names("CFRunLoopGetMain") || it.names("CFRunLoopGetCurrent"));
        (is_main && !self.has_command(&["wait"]))
            .then(|| (self.pieces.len(), String::new(), Diagnostic::note(adds.span, note)))
    }

    fn methods(&self) -> impl Iterator<Item = Defined<'_>> {
        let mut class_of_self = self.class_of_self(0);
        self.pieces.iter().enumerate().flat_map(move |(index, piece)| {
            let class = piece.container().map(|it| it.name.name.clone());
            let class = class.or_else(|| piece.is_bare().then(|| class_of_self.clone())).unwrap_or_default();
            class_of_self = piece.chosen_class().unwrap_or_else(|| class_of_self.clone());
            piece.methods().map(move |method| Defined { index, class: class.clone(), method })
        })
    }

    fn view_did_load(&self) -> Option<Call> {
        let is_entry = |it: &Defined<'_>| {
            let is_user = |(index, piece): (usize, &Piece)| match piece.is_statement() {
                true => piece.names(&it.class) || piece.names("viewDidLoad") || piece.names("loadViewIfNeeded"),
                false => index != it.index && piece.instantiates(&it.class),
            };
            let is_subclassed = |piece: &Piece| {
                piece.container().and_then(|it| it.superclass.as_ref()).is_some_and(|above| above.name == it.class)
                    && piece.container().is_some_and(|below| self.defines(&below.name.name, "viewDidLoad"))
            };
            &*it.method.selector.name == "viewDidLoad"
                && !it.method.is_class
                && self.classes().iter().chain([&self.class_of_self(it.index)]).any(|class| *class == it.class)
                && self.is_controller(&it.class)
                && !self.pieces.iter().enumerate().any(is_user)
                && !self.pieces.iter().any(is_subclassed)
        };
        let Defined { index, class, method } = self.methods().find(is_entry)?;
        let is_on_it = |at: &usize| self.pieces[*at].runs_on_self() && self.class_of_self(*at) == class;
        let first_statement = (index..self.pieces.len()).find(is_on_it);
        let at = first_statement.unwrap_or(self.pieces.len());
        // Reading `self.view` inside a `viewDidLoad` that was called directly would call it again.
        let unload = if self.compiler.has_scratch_instance() { "[self setView:nil];\n" } else { "" };
        let mut text = format!("{}{unload}[self loadViewIfNeeded];", self.chosen(at, &class));
        if first_statement.is_none() && APPEARANCE.iter().any(|selector| self.defines(&class, selector)) {
            text += "\n[self beginAppearanceTransition:YES animated:NO];\nwait 0\n[self endAppearanceTransition];";
        }
        let note = format!("nothing here uses `{class}`, so its `viewDidLoad` is run, as in an app");
        Some((at, text, Diagnostic::note(method.selector.span, note)))
    }

    fn defines(&self, class: &Name, selector: &str) -> bool {
        self.methods().any(|it| it.class == *class && &*it.method.selector.name == selector)
    }

    /// The line that makes `class` the class of `self` at `index`, if it is not that already.
    fn chosen(&self, index: usize, class: &Name) -> String {
        if self.class_of_self(index) == *class { String::new() } else { format!("in {class}\n") }
    }

    /// The methods that nothing in the paste calls, if no statement of it runs.
    fn uncalled(&self) -> Vec<Defined<'_>> {
        if self.pieces.iter().any(Piece::runs) {
            return Vec::new();
        }
        let mut bodies: Vec<Span> = self.methods().filter_map(|it| Some(it.method.body.as_ref()?.span)).collect();
        bodies.sort_by_key(|body| body.start);
        let is_in_body = |span: Span| {
            let above = &bodies[..bodies.partition_point(|body| body.start <= span.start)];
            above.last().is_some_and(|body| span.start < body.end)
        };
        let is_call = |words: &&[Word]| match [&*words[0].text, &*words[2].text] {
            ["super", _] => false,
            [".", _] | [_, "]" | ":"] => true,
            [before, after] => before == "(" && after == ")",
        };
        let calls = self.pieces.iter().flat_map(|piece| piece.words.windows(3)).filter(is_call);
        let calls = calls.map(|words| &words[1]).filter(|word| is_in_body(word.span));
        let sent: rustc_hash::FxHashSet<&str> = calls.map(|word| &*word.text).collect();
        let is_uncalled = |it: &Defined<'_>| {
            let name = first_word(&it.method.selector.name);
            !sent.contains(name) && !CALLBACKS.contains(&name)
        };
        self.methods().filter(is_uncalled).collect()
    }

    fn lone_method(&self, steps: &[Step]) -> Option<Call> {
        let uncalled = self.uncalled();
        let mut candidates = uncalled.iter().filter(|it| it.method.parameters.is_empty() && returns_nothing(it.method));
        let lone = candidates.next().filter(|_| candidates.next().is_none())?;
        let start = lone.method.body.as_ref()?.span.start;
        let is_log = |(repair, span): &(Repair, Span)| *repair == Repair::LogLine && span.start > start;
        let below = self.parser.text(Span { start, end: self.whole.end }).lines();
        let has_log = steps.iter().flat_map(|step| &step.repairs).any(is_log)
            || below.map(|line| line.trim_start_matches([' ', '\t', '/', '*'])).any(lines::is_log);
        let (at, selector) = (self.pieces.len(), &lone.method.selector);
        let note = format!("nothing here calls `{}`, and its log follows, so it is called", selector.name);
        has_log.then(|| (at, format!("{};", self.sending(lone)), Diagnostic::note(selector.span, note)))
    }

    fn sending(&self, Defined { class, method, .. }: &Defined<'_>) -> String {
        let receiver = match method.is_class {
            true => class.to_string(),
            false if self.class_of_self(self.pieces.len()) == *class => "self".into(),
            false => format!("[{class} new]"),
        };
        let keywords = method.selector.name.split_inclusive(':').zip(method.parameters.iter().map(Some).chain([None]));
        let arguments =
            keywords.map(|(keyword, parameter)| format!("{keyword}{}", parameter.map_or("", blank_argument)));
        format!("[{receiver} {}]", arguments.collect::<Vec<_>>().join(" "))
    }

    /// For a paste that logs and of which nothing runs.
    fn advice(&self) -> Option<Call> {
        let logs = |span: Span| LOGGERS.iter().any(|logger| self.parser.text(span).contains(logger));
        let logs_itself = |it: &&Defined<'_>| it.method.body.as_ref().is_some_and(|body| logs(body.span));
        let uncalled = self.uncalled();
        let method = uncalled.iter().rfind(logs_itself).or(uncalled.last().filter(|_| logs(self.whole)));
        let is_initializer = |it: &Defined<'_>| matches!(&*it.method.selector.name, "init" | "initialize");
        let initializer = || {
            let last = self.methods().filter(|it| is_initializer(it) && logs_itself(&it)).last()?;
            (!self.pieces.iter().any(Piece::runs)).then(|| (format!("[{} new]", last.class), last.method.selector.span))
        };
        let function = || {
            self.pieces.iter().rev().find_map(|piece| match piece.item() {
                Some(Item::Function(function)) if logs(function.body.span) => {
                    let Derived::Function(parameters) = function.declarator.derived.last()? else { return None };
                    let name = function.declarator.name.as_ref()?;
                    let is_called =
                        self.pieces.iter().any(|it| it.runs() || (!it.contains(name.span) && it.names(&name.name)));
                    let arguments = vec!["0"; parameters.list.iter().flatten().count()].join(", ");
                    (!is_called).then(|| (format!("{}({arguments})", name.name), name.span))
                }
                _ => None,
            })
        };
        let (call, span) =
            method.map(|it| (self.sending(it), it.method.selector.span)).or_else(initializer).or_else(function)?;
        let note = Diagnostic::note(span, format!("nothing here calls this; to run it, type `{call}`"));
        Some((self.pieces.len(), String::new(), note))
    }
}

fn returns_nothing(method: &Method) -> bool {
    method.result.as_ref().is_some_and(|ty| matches!(ty.specifiers.base, BaseType::Void) && ty.derived.is_empty())
}

fn blank_argument(parameter: &MethodParameter) -> &'static str {
    let is_pointer = parameter.ty.as_ref().is_none_or(|ty| {
        !ty.derived.is_empty() || matches!(&ty.specifiers.base, BaseType::Named { name, .. } if &*name.name == "id")
    });
    if is_pointer { "nil" } else { "0" }
}
