//! `loads`: each `+load` and constructor in the order that they ran, and why each had its turn when it did.

use rustc_hash::FxHashSet;

use super::{Cut, Inspector, LoadRow};
use crate::runtime::Class;
use crate::text::{Text, text};
use crate::vm::{LoadCall, LoadOrder, LoadReason};

impl Inspector<'_, '_> {
    pub fn loads(&self) -> Cut<LoadRow> {
        let order = self.machine.peek_state::<LoadOrder>();
        let calls = order.iter().flat_map(|order| &order.calls);
        let (mut loaded, mut last_image) = (FxHashSet::default(), None);
        self.cut(calls, |&LoadCall { imp, reason, image }| {
            let why = self.load_reason(reason, &loaded);
            let is_later = last_image.replace(image).is_some_and(|last| last != image);
            if let LoadReason::Class(class) | LoadReason::Superclass { class, .. } = reason {
                loaded.insert(class);
            }
            let sites = self.machine.function_at(imp).map(|function| function.origins.clone()).unwrap_or_default();
            let first = sites.into_iter().map(|(site, _)| site).filter(|it| it.start > 0).min_by_key(|it| it.start);
            LoadRow {
                function: self.function(imp),
                reason: if is_later { text!("loaded later than those above; {why}") } else { why },
                place: first.and_then(|site| self.place(site)),
            }
        })
    }

    /// `loaded` has the classes whose `+load` has run.
    fn load_reason(&self, reason: LoadReason, loaded: &FxHashSet<Class>) -> Text {
        match reason {
            LoadReason::Class(class) => match self.ancestry(class).into_iter().find(|it| loaded.contains(it)) {
                Some(ancestor) => text!("after its superclass {}, in link order", self.class_label(ancestor)),
                None => "classes go in link order".into(),
            },
            LoadReason::Superclass { of, .. } => {
                text!("ahead of link order, since a superclass goes before {}", self.class_label(of))
            }
            LoadReason::Category => "categories go after all classes, in link order".into(),
            LoadReason::Constructor => "constructors go after every +load, by priority and then in link order".into(),
        }
    }
}
