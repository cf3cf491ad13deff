//! The pieces of HTML that every picture shares. A parameter named `html` is markup already; all else is escaped here.

use crate::inspect::{Hex, Thing, ThingKind};
use crate::text::{Locale, Text, escape};

/// Safe between tags, and inside an attribute's double quotes.
pub fn text(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(&escape(text)).into()
}

pub fn figure(name: &str, html: &str) -> String {
    format!("<div class=\"picture {name}\">{html}</div>")
}

pub fn caption(html: &str) -> String {
    format!("<p class=\"caption\">{html}</p>")
}

pub fn remark(html: &str) -> String {
    format!("<p class=\"remark\">{html}</p>")
}

pub fn notes(notes: &[Text]) -> String {
    let piece = |(piece, meaning): (&str, Option<_>)| match meaning {
        Some(_) => format!("<code>{}</code>", text(piece.trim_matches('`'))),
        None => text(piece),
    };
    notes.iter().map(|note| remark(&note.pieces().map(piece).collect::<String>())).collect()
}

/// A large count is rounded down, so that a picture stays the same, and is stored once, while only its count grows.
pub fn omitted(count: usize, locale: Locale) -> String {
    let round = count - count % 10_usize.pow(count.max(1).ilog10());
    match count {
        0 => String::new(),
        1..10 => remark(&locale.pick(format!("… and {count} more"), format!("……还有 {count} 个"))),
        _ => remark(&locale.pick(format!("… and at least {round} more"), format!("……至少还有 {round} 个"))),
    }
}

pub fn heading_row(headings: &[&str]) -> String {
    let cells: String = headings.iter().map(|heading| format!("<th scope=\"col\">{heading}</th>")).collect();
    format!("<thead><tr>{cells}</tr></thead>")
}

/// The attributes that let a click run `command` on `address`.
pub fn inspectable(address: Hex, command: &str) -> String {
    format!(r#"tabindex="0" role="button" data-address="{address}" data-inspect="{command} {address}""#)
}

/// An object or a class by its shortest name, in the colour of its kind.
pub fn thing(thing: &Thing, locale: Locale) -> String {
    let (class, command) = match thing.kind {
        ThingKind::Nil => return "nil".into(),
        ThingKind::Class => ("class", "dump"),
        ThingKind::Metaclass => ("metaclass", "dump"),
        ThingKind::Instance | ThingKind::Tagged => ("instance", "bytes"),
        ThingKind::Freed | ThingKind::Invalid => ("freed", "isa"),
    };
    let name = match thing.kind {
        ThingKind::Metaclass if locale == Locale::Chinese => format!("{}（元类）", thing.class_label()),
        _ => thing.brief().into(),
    };
    let (attributes, whole) = (inspectable(thing.address, command), text(&thing.to_string()));
    format!(r#"<code class="thing {class}" {attributes} title="{whole}">{}</code>"#, text(&name))
}

/// How one part of a picture stands to the snapshot before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Same,
    Changed,
    Gone,
}

impl Change {
    pub fn when(has_changed: bool) -> Self {
        if has_changed { Self::Changed } else { Self::Same }
    }

    /// With a space before it, if it is any.
    pub fn class(self) -> &'static str {
        ["", " changed", " gone"][self as usize]
    }
}
