//! A page's pictures. Most slides leave most of them as they were, so each is kept once, and slides name theirs.

use indexmap::IndexSet;

use crate::inspect::Panels;
use crate::render::pictures::Panel;
use crate::text::Locale;

/// Which of several changes is put in front. Nearly every send changes a cache, and every new object ownership.
const BY_INTEREST: [Panel; 4] = [Panel::Assoc, Panel::Owners, Panel::Cache, Panel::Isa];

pub struct Gallery {
    locale: Locale,
    figures: IndexSet<String>,
    /// The runtime after the slide before, and after this one so far.
    before: Option<Panels>,
    now: Option<Panels>,
    front: Panel,
}

/// The pictures of one slide, in the order of [`Panel::ALL`].
pub struct Hanging {
    figures: [usize; 4],
    changed: [bool; 4],
    front: Panel,
}

impl Gallery {
    pub fn new(locale: Locale) -> Self {
        Self { locale, figures: IndexSet::new(), before: None, now: None, front: Panel::Isa }
    }

    /// A slide that has grown is hung again, in place of its `earlier` hanging, whose front it keeps.
    pub fn hang(&mut self, panels: Panels, chosen: Option<Panel>, earlier: Option<&Hanging>) -> Hanging {
        if earlier.is_none() {
            self.before = self.now.take();
        }
        let before = self.before.as_ref();
        let changed = Panel::ALL.map(|panel| panels.has_changed(panel, before));
        let by_change = || BY_INTEREST.into_iter().find(|&panel| changed[panel as usize]);
        self.front = chosen.or(earlier.map(|it| it.front)).or_else(by_change).unwrap_or(self.front);
        let figures = Panel::ALL.map(|panel| self.figures.insert_full(panels.html(panel, before, self.locale)).0);
        self.now = Some(panels);
        Hanging { figures, changed, front: self.front }
    }

    pub fn len(&self) -> usize {
        self.figures.len()
    }

    pub fn figure(&self, number: usize) -> String {
        format!("<figure id=\"figure-{number}\">{}</figure>\n", self.figures[number])
    }
}

impl Hanging {
    pub fn front(&self) -> usize {
        self.figures[self.front as usize]
    }

    /// What the page's script reads.
    pub fn attributes(&self) -> String {
        let Self { figures, changed, front } = self;
        format!(" data-figures=\"{figures:?}\" data-changed=\"{changed:?}\" data-front=\"{}\"", *front as usize)
    }
}
