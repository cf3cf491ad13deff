//! Finds, in a rehearsal, the properties and ivars that code uses and nothing declares.
//!
//! Nothing here changes the code that runs: a guess declares the member, or the real compilation reports it.

use crate::compile::c::place::{Operand, Place};
use crate::compile::lookup::nearest;
use crate::compile::lowering::Lowering;
use crate::compile::{Compiler, Finding, Type};
use crate::syntax::ast::{Expr, ExprKind, Ident, Name};

#[derive(Clone)]
pub struct UnseenMember {
    pub class: Name,
    pub name: Ident,
    pub is_ivar: bool,
    /// The type of the value that this use assigns.
    pub assigned: Option<Type>,
}

impl Lowering<'_> {
    fn class_of_self(&self) -> Option<Name> {
        let in_method = self.enclosing.method.as_ref().filter(|method| !method.is_class);
        let at_top = || self.is_at_top().then(|| self.compiler.class_of_self());
        in_method.and(self.enclosing.class.clone()).or_else(at_top)
    }

    /// A class that a post does show has all its properties, except that `self` may have private ones.
    pub fn may_have_unseen_property(&self, class: &Name, name: &Ident) -> bool {
        let may_have_more = self.is_interface_supplied(class) || self.class_of_self().as_ref() == Some(class);
        let properties = self.ancestry(class).flat_map(|it| it.properties.to_vec()).map(|it| it.name.clone());
        self.has_source(class) && may_have_more && !is_slip(&name.name, properties)
    }

    pub fn find_unseen_property(&self, class: &Name, name: &Ident, assigned: Option<Type>) {
        if self.is_rehearsal() && self.may_have_unseen_property(class, name) {
            let (class, name) = (class.clone(), name.clone());
            self.found(|| Finding::Unseen(UnseenMember { class, name, is_ivar: false, assigned }));
        }
    }

    /// Says whether `name` is taken for an ivar.
    fn find_unseen_ivar(&self, name: &Ident, assigned: Option<Type>) -> bool {
        let Some(class) = self.class_of_self().filter(|_| self.is_rehearsal()) else { return false };
        let Some(plain) = name.name.strip_prefix('_').filter(|it| it.starts_with(char::is_lowercase)) else {
            return false;
        };
        let ivars = self.ancestry(&class).flat_map(|it| it.ivars.to_vec()).map(|it| it.name);
        // A property with no ivar is one in a category, or with both accessors written, and clang rejects the name.
        let is_unseen = self.compiler.may_gain_members(&class)
            && plain != "cmd"
            && matches!(self.entity(&name.name), Ok(None))
            && self.ivar(&class, &name.name).is_none()
            && self.property(Some(&class), &[], false, plain).is_none()
            && !is_slip(&name.name, ivars);
        if is_unseen {
            self.found(|| {
                Finding::Unseen(UnseenMember { class: class.clone(), name: name.clone(), is_ivar: true, assigned })
            });
        }
        is_unseen
    }

    /// A stand-in for an unseen ivar, so that the rehearsal gets as far as its first assignment.
    pub fn unseen_ivar(&mut self, name: &Name) -> Option<Operand> {
        let is_unseen = self.find_unseen_ivar(&Ident { name: name.clone(), span: self.span() }, None);
        is_unseen.then(|| Operand::Place(Place::memory(self.code.register(), 0, Type::id())))
    }

    /// Looks at an expression statement. Says whether it assigns to an unseen ivar, and so cannot be lowered.
    pub fn find_unseen_assignment(&mut self, statement: &Expr) -> bool {
        let ExprKind::Assign(None, target, source) = &statement.kind else { return false };
        let may_be_unseen = match &target.kind {
            ExprKind::Name(name) => name.starts_with('_'),
            other => matches!(other, ExprKind::Dot(..)),
        };
        if !may_be_unseen || !self.is_rehearsal() {
            return false;
        }
        let Ok(assigned) = self.type_of(source).map(|ty| ty.decayed().unqualified()) else { return false };
        // `nil` says nothing of the type.
        let assigned = Some(assigned).filter(|ty| !ty.pointee().is_some_and(Type::is_void));
        match &target.kind {
            ExprKind::Name(name) => self.find_unseen_ivar(&Ident { name: name.clone(), span: target.span }, assigned),
            ExprKind::Dot(base, name) => {
                let class = self.type_of(base).ok().and_then(|ty| ty.class_name().cloned());
                if let Some(class) = class.filter(|class| !self.has_accessor(class, &name.name)) {
                    self.find_unseen_property(&class, name, assigned);
                }
                false
            }
            _ => false,
        }
    }

    fn has_accessor(&self, class: &Name, name: &Name) -> bool {
        let has_method = |selector: Name| self.method(Some(class), &[], &(false, selector)).is_some();
        self.property(Some(class), &[], false, name).is_some()
            || has_method(name.clone())
            || has_method(crate::compile::objc::property::setter_name(name))
    }
}

/// The method that a crash found missing, if Apple or a third party may well have it.
///
/// `class_that_may_have` names the partly modelled class that a class is or inherits from, unless the selector is known.
pub fn unmodelled<'c>(
    crash: &'c str,
    paste: &str,
    compiler: &Compiler,
    class_that_may_have: impl FnOnce(&str, &str) -> Option<String>,
) -> Option<&'c str> {
    let (method, class, selector) = unrecognized_method(crash)?;
    // A post that shows this very crash hides the selector from the compiler, and sends it to a class of its own.
    let is_deliberate = paste.contains(&format!("@selector({selector})"));
    let may_exist = class_that_may_have(class, selector)
        .is_some_and(|partial| !is_deliberate || (partial == class && class != "NSObject"));
    (may_exist && !compiler.declares_selector(selector)).then_some(method)
}

/// `-[User fly]`, `User` and `fly`.
fn unrecognized_method(crash: &str) -> Option<(&str, &str, &str)> {
    let (method, _) = crash.split_once("reason: '")?.1.split_once(": unrecognized selector")?;
    let (class, selector) = method.get(2..)?.strip_suffix(']')?.split_once(' ')?;
    Some((method, class, selector))
}

/// Whether `name` is more likely a slip for one of `known` than a name of its own, as `block2` is beside `block1`.
pub fn is_slip(name: &str, known: impl Iterator<Item = Name>) -> bool {
    let stem = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()).to_owned();
    let is_close = |other: &Name| {
        let (longest, distance) = (name.len().max(other.len()), strsim::osa_distance(name, other));
        longest > 3 && distance <= 1 + longest / 10 && stem(other) != stem(name)
    };
    nearest(name, known.filter(is_close)).is_some()
}
