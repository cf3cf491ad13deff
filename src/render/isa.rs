//! The classic diagram: isa arrows run across, dashed, and superclass arrows run up.

use super::page::Page;
use super::paint::{Tone, escape, padded, width};
use super::table::cell;
use crate::inspect::{ClassLinks, Isa, Thing, ThingKind};

const ISA_ARROW: &str = "╌ isa ╌▶";
/// What the root metaclass's loop takes, to the right of the metaclasses.
const LOOP_WIDTH: usize = 7;
/// How far into a box its superclass arrow is.
const STEM: usize = 3;
/// A name that fits the root metaclass's box.
const SHORT_NAME: usize = 16;

/// How many rows a diagram spends on each class, from the most to the fewest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Density {
    /// Boxes with addresses.
    Full,
    /// Boxes with names alone.
    Compact,
    /// Names with no boxes.
    Bare,
}

impl Density {
    /// The row of a frame that has its name, and that its isa arrow leaves from.
    fn name_row(self) -> usize {
        usize::from(self != Self::Bare)
    }

    /// The rows of an arrow that points up.
    fn arrow(self, stem: char, label: &str) -> Vec<String> {
        let rows = if self == Self::Full {
            vec!["▲".into(), format!("{stem} {label}")]
        } else {
            vec![format!("▲ {label}")]
        };
        rows.iter().map(|row| format!("{:STEM$}{row}", "")).collect()
    }

    /// What is drawn to the right of a metaclass: each one's isa leads to the root metaclass.
    fn isa_loop(self, is_root: bool, is_last: bool) -> [&'static str; 4] {
        match (self, is_root, is_last) {
            (Self::Bare, true, _) => ["◀╌╮ isa", "", "", ""],
            (Self::Bare, false, _) => [if is_last { "╌╌╯" } else { "╌╌┤" }, "", "", ""],
            (_, true, true) => ["", "◀╮ isa", "╌╯", ""],
            (_, true, false) => ["", "◀╌╮ isa", "╌╌┤", "  ┆"],
            (_, false, false) => ["  ┆", "╌╌┤", "  ┆", "  ┆"],
            (_, false, true) => ["  ┆", "╌╌╯", "", ""],
        }
    }
}

struct Frame {
    density: Density,
    role: &'static str,
    lines: Vec<String>,
    tone: Tone,
}

impl Frame {
    fn new(thing: &Thing, role: &'static str, tone: Tone, density: Density) -> Self {
        let name = match thing.kind {
            ThingKind::Class | ThingKind::Metaclass => thing.class_label(),
            _ => thing.variable.clone().or_else(|| thing.summary.clone()).unwrap_or_else(|| thing.class_label()),
        };
        let address = (density == Density::Full).then(|| thing.address.to_string());
        Self { density, role, lines: [escape(&name)].into_iter().chain(address).collect(), tone }
    }

    fn width(&self) -> usize {
        if self.density == Density::Bare {
            return width(&self.bare_name()).max(width("▲ superclass") + STEM) + 1;
        }
        self.lines.iter().map(|line| width(line) + 4).fold(self.role.len() + 6, usize::max)
    }

    /// With no box to carry its role, a metaclass is marked as the commands spell it.
    fn bare_name(&self) -> String {
        format!(" {}{}", if self.tone == Tone::Metaclass { "+" } else { "" }, self.lines[0])
    }
}

impl Page<'_> {
    /// Draws the roomiest diagram that fits the screen or, if none does, the shortest.
    pub(super) fn isa(&mut self, isa: &Isa) {
        let mut shortest = String::new();
        for density in [Density::Full, Density::Compact, Density::Bare] {
            let mut page = Page::new(self.style);
            let limits = [(usize::MAX, usize::MAX), (usize::MAX, SHORT_NAME), (SHORT_NAME * 2, SHORT_NAME)];
            if !(isa.regular && limits.into_iter().any(|widest| page.diagram(isa, widest, density))) {
                page.links(isa);
            }
            page.more(&isa.levels);
            page.notes(&isa.notes);
            shortest = page.finish();
            if shortest.lines().count() <= self.style.height {
                break;
            }
        }
        shortest.lines().for_each(|line| self.line(line));
    }

    /// Draws nothing if it does not fit. A class's name that is wider than its limit goes in a footnote, and a
    /// metaclass's is left out.
    fn diagram(&mut self, isa: &Isa, (widest_class, widest_metaclass): (usize, usize), density: Density) -> bool {
        let (mut levels, mut footnotes) = (Vec::new(), Vec::new());
        for (height, level) in isa.levels.items.iter().rev().enumerate() {
            let (class, metaclass) =
                if height == 0 { ("root class", "root metaclass") } else { ("class", "metaclass") };
            let mut class = Frame::new(&level.class.object, class, Tone::Class, density);
            if width(&class.lines[0]) > widest_class {
                let mark = format!("[{}]", footnotes.len() + 1);
                footnotes.push(format!("{mark} {}", std::mem::replace(&mut class.lines[0], mark.clone())));
            }
            let mut metaclass = Frame::new(&level.metaclass.object, metaclass, Tone::Metaclass, density);
            if width(&metaclass.lines[0]) > widest_metaclass {
                metaclass.lines[0] = "(same name)".into();
            }
            levels.push((class, metaclass));
        }
        let instance = match isa.object.kind {
            ThingKind::Instance => Some(Frame::new(&isa.object, "instance", Tone::Instance, density)),
            ThingKind::Tagged => Some(Frame::new(&isa.object, "tagged pointer", Tone::Instance, density)),
            _ => None,
        };
        let class_width = levels.iter().map(|(class, _)| class.width()).max().unwrap_or(0);
        let meta_width = levels.iter().map(|(_, metaclass)| metaclass.width()).max().unwrap_or(0);
        let pitch = class_width + width(ISA_ARROW);
        let Some(spare) = self.style.width.checked_sub(pitch + meta_width + LOOP_WIDTH) else { return false };
        if isa.levels.omitted > 0 || instance.as_ref().is_some_and(|instance| instance.width() > self.style.width) {
            return false;
        }
        let beside = instance.as_ref().filter(|instance| instance.width() + width(ISA_ARROW) <= spare);
        let margin = " ".repeat(beside.map_or(0, |instance| instance.width() + width(ISA_ARROW)));

        self.root_links(&margin, pitch);
        for (height, (class, metaclass)) in levels.iter().enumerate() {
            let is_last = height + 1 == levels.len();
            let left = match beside.filter(|_| is_last) {
                Some(instance) => self.with_isa_arrow(instance, instance.width()),
                None => vec![margin.clone(); 4],
            };
            let right = density.isa_loop(height == 0, is_last);
            let (class, metaclass) = (self.with_isa_arrow(class, class_width), self.frame(metaclass, meta_width));
            for row in 0..class.len() {
                self.line(&format!("{}{}{}{}", left[row], class[row], metaclass[row], right[row]));
            }
            if !is_last {
                for link in density.arrow('│', "superclass") {
                    self.line(&format!("{margin}{}{}  ┆", padded(&link, pitch), padded(&link, meta_width)));
                }
            }
        }
        if let (Some(instance), None) = (&instance, beside) {
            density.arrow('┆', "isa").iter().for_each(|link| self.line(link));
            self.frame(instance, instance.width()).iter().for_each(|line| self.line(line));
        }
        if density == Density::Bare {
            self.paragraph("+ marks a metaclass. The root metaclass's isa is itself.", Tone::Faint);
        }
        footnotes.iter().for_each(|footnote| self.title(footnote));
        true
    }

    /// The root class's superclass is nil, and the root metaclass's is the root class.
    fn root_links(&mut self, margin: &str, pitch: usize) {
        let reach = pitch.saturating_sub(9);
        self.line(&format!("{margin}{:>1$}", "nil", STEM + 2));
        self.line(&format!("{margin}{:STEM$}▲       ╭{:─^reach$}╮", "", " superclass "));
        self.line(&format!("{margin}{:STEM$}│       ▼{:reach$}│", "", ""));
    }

    fn frame(&self, frame: &Frame, outer: usize) -> Vec<String> {
        if frame.density == Density::Bare {
            return vec![self.paint(padded(&frame.bare_name(), outer), frame.tone)];
        }
        let inner = outer - 4;
        let side = self.paint("│", frame.tone);
        let line = |(text, tone): (&String, _)| format!("{side} {} {side}", self.paint(padded(text, inner), tone));
        let top = self.paint(format!("╭─{:─<inner$}─╮", format!(" {} ", frame.role)), frame.tone);
        let bottom = self.paint(format!("╰─{:─<inner$}─╯", ""), frame.tone);
        let middle = frame.lines.iter().zip([Tone::Title, Tone::Faint]).map(line);
        [top].into_iter().chain(middle).chain([bottom]).collect()
    }

    fn with_isa_arrow(&self, frame: &Frame, outer: usize) -> Vec<String> {
        let mut lines = self.frame(frame, outer);
        for (row, line) in lines.iter_mut().enumerate() {
            line.push_str(&padded(if row == frame.density.name_row() { ISA_ARROW } else { "" }, width(ISA_ARROW)));
        }
        lines
    }

    /// The same links as a table, for when they are too wide to draw or lead where they should not.
    fn links(&mut self, isa: &Isa) {
        self.title(&isa.object);
        let levels = &isa.levels.items;
        let all = levels.iter().map(|level| &level.class).chain(levels.iter().map(|level| &level.metaclass));
        let row = |links: &ClassLinks| [cell(&links.object), cell(&links.isa), cell(&links.superclass)];
        self.table(["class", "isa", "superclass"], all.map(row));
    }
}
