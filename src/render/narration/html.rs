//! Narration for a page. It loads nothing and runs nothing: an image becomes a link, and a link leads only to the web.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Tag, TagEnd};

use super::{opens_question, parse};
use crate::text::visible;

const SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

/// Headings start at `<h2>`, below the page's own. A question is a `<p class="question">`.
pub fn html(lines: &[String]) -> String {
    let events = parse(lines);
    let mut links_kept = Vec::new();
    let safe = |(at, event): (usize, &Event<'static>)| match event.clone() {
        _ if opens_question(&events[at..]) => Some(Event::Html("<p class=\"question\">".into())),
        Event::Text(words) => Some(Event::Text(visible(&words).into())),
        Event::Code(code) => Some(Event::Code(visible(&code).into())),
        Event::Start(Tag::CodeBlock(_)) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Some(Event::Start(Tag::Heading { level: lower(level), id, classes, attrs }))
        }
        Event::End(TagEnd::Heading(level)) => Some(Event::End(TagEnd::Heading(lower(level)))),
        Event::Start(Tag::Link { dest_url, id, .. } | Tag::Image { dest_url, id, .. }) => {
            let is_kept = SCHEMES.iter().any(|scheme| dest_url.starts_with(scheme));
            links_kept.push(is_kept);
            is_kept.then_some(Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, title: "".into(), id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => links_kept.pop()?.then_some(Event::End(TagEnd::Link)),
        event => Some(event),
    };
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.iter().enumerate().filter_map(safe));
    html
}

fn lower(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 1).unwrap_or(level)
}
