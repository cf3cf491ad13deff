//! A session as one HTML page that needs no network.
//!
//! Every slide is in the markup, so the page prints, and reads without JavaScript. The script only hides and shows.
//! The user's text is escaped, and never stands inside a script, a style or an attribute.

use indexmap::IndexSet;

use super::narration::Paragraph;
use super::paint::escape;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub struct Handout<'a> {
    /// The title, unless the narration opens with a heading.
    pub name: &'a str,
    pub profile: &'a str,
    pub slides: Vec<Slide>,
}

pub struct Slide {
    pub narration: Vec<Paragraph>,
    /// The first output waits for one more key.
    pub asks: bool,
    pub exchanges: Vec<Exchange>,
    /// The runtime as the slide leaves it.
    pub diagrams: Vec<String>,
}

/// Both texts are as a terminal would be sent them, in colour.
pub struct Exchange {
    pub input: String,
    pub output: String,
    /// It is an expectation that was met.
    pub holds: bool,
}

impl Handout<'_> {
    pub fn html(&self) -> String {
        let heading = match self.slides.first().and_then(|slide| slide.narration.first()) {
            Some(Paragraph::Heading(heading)) => Some(heading),
            _ => None,
        };
        let title = text(&heading.map_or_else(|| escape(self.name), |heading| heading.replace('`', "")));
        let mut pictures = IndexSet::new();
        let section = |(at, it)| slide(it, usize::from(at == 0 && heading.is_some()), &mut pictures);
        let slides: String = self.slides.iter().enumerate().map(section).collect();
        let figure = |(at, picture)| format!("<figure id=\"figure-{at}\" tabindex=\"0\">{picture}</figure>\n");
        let figures: String = pictures.iter().enumerate().map(figure).collect();
        format!(
            include_str!("page.html"),
            title = title,
            profile = self.profile,
            version = env!("CARGO_PKG_VERSION"),
            slides = slides,
            figures = figures,
            style = [STYLE, super::pictures::STYLESHEET].concat(),
            script = SCRIPT,
        )
    }
}

/// Most slides leave a diagram as it was, so each distinct picture is in the page once, and slides name theirs.
fn slide(slide: &Slide, paragraphs_skipped: usize, pictures: &mut IndexSet<String>) -> String {
    let drawn = slide.diagrams.iter();
    let figures: Vec<String> = drawn.map(|it| format!("figure-{}", pictures.insert_full(it.clone()).0)).collect();
    let narration: String = slide.narration.iter().skip(paragraphs_skipped).map(paragraph).collect();
    let exchanges: String = slide.exchanges.iter().map(exchange).collect();
    let class = if slide.asks { "slide asks" } else { "slide" };
    format!("<section class=\"{class}\" data-figures=\"{}\">\n{narration}{exchanges}</section>\n", figures.join(" "))
}

fn paragraph(paragraph: &Paragraph) -> String {
    match paragraph {
        Paragraph::Heading(words) => format!("<h2>{}</h2>\n", with_code(words)),
        Paragraph::Question(words) => format!("<p class=\"question\">{}</p>\n", with_code(words)),
        Paragraph::Item(words) => format!("<ul><li>{}</li></ul>\n", with_code(words)),
        Paragraph::Prose(words) => format!("<p>{}</p>\n", with_code(words)),
    }
}

fn with_code(mut words: &str) -> String {
    let mut html = String::new();
    while let Some((before, rest)) = words.split_once('`')
        && let Some((code, after)) = rest.split_once('`')
    {
        html += &format!("{}<code>{}</code>", text(before), text(code));
        words = after;
    }
    html + &text(words)
}

fn exchange(Exchange { input, output, holds }: &Exchange) -> String {
    // A browser drops the newline that follows `<pre>`, so an empty first line of the text survives.
    let block = |class, content: &str| match content {
        "" => String::new(),
        _ => format!("<pre class=\"{class}\">\n{}</pre>\n", text(content.trim_end_matches('\n'))),
    };
    block(if *holds { "input holds" } else { "input" }, input) + &block("output", output)
}

/// Escapes `text`, and turns its colours into spans.
fn text(text: &str) -> String {
    ansi_to_html::convert(text).unwrap_or_else(|_| "(this text cannot be shown)".into())
}
