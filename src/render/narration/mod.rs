//! Narration is Markdown, given as lines. It has one addition: a paragraph that opens with `Predict:` is a question.
//!
//! Raw HTML is shown as the text that it is, since `<User: 0x10>` is likelier than a tag.

mod html;
mod lines;
mod terminal;

pub use html::html;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
pub use terminal::text;
use unicode_width::UnicodeWidthChar;

const QUESTION_WORDS: [&str; 2] = ["Predict", "预测"];
const HINT_WORDS: [&str; 2] = ["Hint", "提示"];

/// Whether the audience is given time to answer before the input runs.
pub fn asks(lines: &[String]) -> bool {
    let events = parse(lines);
    (0..events.len()).any(|at| opens_question(&events[at..]))
}

/// Each heading's words, with the index of its line.
pub fn headings(lines: &[String]) -> Vec<(usize, String)> {
    let (markdown, mut headings, mut is_inside) = (lines.join("\n"), Vec::<(usize, String)>::new(), false);
    for (event, range) in Parser::new(&markdown).into_offset_iter() {
        match (event, headings.last_mut()) {
            (Event::Start(Tag::Heading { .. }), _) => {
                headings.push((markdown[..range.start].matches('\n').count(), String::new()));
                is_inside = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => is_inside = false,
            (Event::Text(words) | Event::Code(words) | Event::InlineHtml(words), Some((_, heading))) if is_inside => {
                *heading += &words;
            }
            _ => {}
        }
    }
    headings
}

/// Whether a line opens an exercise's hint.
pub fn is_hint(line: &str) -> bool {
    has_label(line, &HINT_WORDS)
}

/// Whether `line` opens with one of `words` and a colon of either width, in bold or not.
fn has_label(line: &str, words: &[&str]) -> bool {
    let after = words.iter().find_map(|word| line.trim_start_matches([' ', '*']).strip_prefix(word));
    after.is_some_and(|after| after.trim_start_matches([' ', '*']).starts_with([':', '：']))
}

fn opens_question(events: &[Event<'_>]) -> bool {
    let [Event::Start(Tag::Paragraph), inside @ ..] = events else { return false };
    let opening = inside.iter().take(4).map_while(|event| match event {
        Event::Text(words) => Some(&**words),
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => Some(""),
        _ => None,
    });
    has_label(&opening.collect::<String>(), &QUESTION_WORDS)
}

/// The events, in which raw HTML and soft breaks have become text, and HTML's comments are gone.
fn parse(lines: &[String]) -> Vec<Event<'static>> {
    let markdown = with_questions_apart(lines);
    let parser = Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let parsed: Vec<_> = parser.into_offset_iter().collect();
    let (mut events, mut comment_end) = (Vec::new(), 0);
    for (at, (event, range)) in parsed.iter().enumerate() {
        let is_html = matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_));
        if is_html && markdown[range.clone()].trim_start().starts_with("<!--") {
            comment_end = range.end;
        }
        events.extend((range.start >= comment_end).then(|| match event.clone().into_static() {
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Html(words) | Event::InlineHtml(words) => Event::Text(words.replace('\n', " ").into()),
            Event::SoftBreak => Event::Text(joint(&parsed[at - 1].0, parsed.get(at + 1).map(|next| &next.0)).into()),
            event => event,
        }));
    }
    events
}

/// A question starts a paragraph, even with no empty line above it.
fn with_questions_apart(lines: &[String]) -> String {
    let mut is_fenced = false;
    let line = |line: &String| {
        is_fenced ^= line.trim_start().starts_with("```");
        let is_question = !is_fenced && !line.starts_with("* ") && has_label(line, &QUESTION_WORDS);
        format!("{}{line}\n", if is_question { "\n" } else { "" })
    };
    lines.iter().map(line).collect()
}

/// Chinese has no spaces, so two of its lines are joined without one.
fn joint(before: &Event<'_>, after: Option<&Event<'_>>) -> &'static str {
    let wide = |character: Option<char>| character.filter(|it| it.width() == Some(2));
    let last = if let Event::Text(words) = before { wide(words.chars().last()) } else { None };
    let first = if let Some(Event::Text(words)) = after { wide(words.chars().next()) } else { None };
    if last.is_some_and(|last| first.is_some() || !last.is_alphanumeric()) { "" } else { " " }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::Style;

    fn lines(markdown: &str) -> Vec<String> {
        markdown.lines().map(String::from).collect()
    }

    fn drawn(markdown: &str, width: usize) -> String {
        text(&lines(markdown), &Style { width, ..Style::PLAIN })
    }

    #[test]
    fn a_terminal_shows_lists_fences_links_and_tables() {
        let markdown = "## Two\n**a** [b](https://c.example)\n\n9. one two three four five\n10. `six`\n    - seven\n\n\
                        ```objc\n  [a  b];\n```\n> said\n\n|名|b|\n|-|-|\n|c|d|";
        let expected = "── Two\n\na b (https://c.example)\n\n9. one two three four\n   five\n10. `six`\n    - seven\n\n      \
                        [a  b];\n\n│ said\n\n名  b\nc   d\n\n";
        assert_eq!(drawn(markdown, 24), expected);
    }

    #[test]
    fn a_question_takes_either_colon_and_parts_a_paragraph() {
        assert!(["a\nPredict: b", "Predict：b", "预测：b", "**Predict:** b"].iter().all(|it| asks(&lines(it))));
        assert!(!["Predicted: b", "```\nPredict: b\n```", "a Predict: b"].iter().any(|it| asks(&lines(it))));
        assert_eq!(drawn("a\nPredict: b\nc", 80), "a\n\n? Predict: b c\n\n");
    }

    #[test]
    fn chinese_wraps_between_characters_and_never_before_a_stop() {
        assert_eq!(drawn("一二三四五六七八九十\n一二。三四", 24), "一二三四五六七八九十一\n二。三四\n\n");
    }

    #[test]
    fn text_stays_text() {
        let markdown =
            lines("<img src=x>\n\n&#27;[2J <b> [a](javascript:b) ![c](https://d/\"e) <!-- f -->\n```\"><i>\ng\n```");
        let page = html(&markdown);
        assert!(
            !["<img", "<b>", "<i>", "javascript", "\x1b", "\"e", " f "].iter().any(|it| page.contains(it)),
            "{page}"
        );
        assert!(page.contains("&lt;img src=x&gt;") && page.contains("href=\"https://d/%22e\""), "{page}");
        assert!(!text(&markdown, &Style::PLAIN).contains('\x1b'));
    }

    #[test]
    fn any_markdown_is_drawn_within_the_width() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces =
            ["\n", "\n\n", "- ", "1. ", "> ", "# ", "`", "**", "word ", "字", "。", "<!--", "-->", "[", "](a) "];
        for _ in 0..2000 {
            let markdown: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            html(&lines(&markdown));
            assert!(drawn(&markdown, 60).lines().all(|line| crate::render::paint::width(line) <= 60), "{markdown:?}");
        }
    }
}
