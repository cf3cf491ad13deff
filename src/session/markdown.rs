//! The code in a Markdown file: fences, indented blocks, `<pre>` blocks and the code tags of blog engines.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::Source;
use crate::paste::html;

const OBJECTIVE_C_TAGS: &[&str] =
    &["objc", "objective-c", "objectivec", "objective_c", "obj-c", "oc", "objcrt", "c", "m", "h"];

/// No other language starts a line with one of these.
const UNMISTAKABLE: &[&str] = &["@implementation ", "@property (", "@property(", "NSLog(@", "- (void)", "+ (void)"];

pub struct Fence {
    /// The first word after the backticks, in lower case. May be empty.
    pub language: String,
    /// Its second word is `continued`: as a test, it goes on in the session of the fence before.
    pub is_continued: bool,
    /// The line of the file on which the code starts, from 1.
    pub line: usize,
    /// Without the indentation or `>` of any list or quote around it.
    pub code: String,
}

impl Fence {
    /// Many posts leave their fences untagged and use them for logs too, or tag them with whatever colours well.
    pub fn is_objective_c(&self) -> bool {
        let code = html::as_code(&self.code).unwrap_or_else(|| self.code.clone());
        let mut lines = code.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim());
        match self.language.as_str() {
            "" => lines.any(looks_like_code),
            tag if OBJECTIVE_C_TAGS.contains(&tag) => true,
            "text" | "diff" | "console" => false,
            _ => lines.any(|line| UNMISTAKABLE.iter().any(|start| line.starts_with(start))),
        }
    }

    /// The code, whose lines keep the numbers that they have in the file `name`.
    pub fn source(&self, name: &str) -> Source {
        Source { first_line: self.line, ..Source::new(name, &self.code) }
    }
}

/// A logged dictionary has braces and semicolons too: `- {`, and then `kind = 1;`.
fn looks_like_code(line: &str) -> bool {
    let is_plain = |text: &str| text.chars().all(char::is_alphanumeric);
    let is_entry = line
        .strip_suffix(';')
        .and_then(|it| it.split_once(" = "))
        .is_some_and(|(key, value)| is_plain(key) && is_plain(value));
    let opens_body = line.strip_suffix('{').is_some_and(|head| head.contains('(') || head.contains('^'));
    (line.ends_with([';', '；']) && !is_entry) || opens_body || line.starts_with(['@', '#'])
}

pub fn fences(post: &Source) -> Vec<Fence> {
    let markdown = &with_plain_fences(&post.text);
    let (mut fences, mut open) = (Vec::new(), None);
    let (mut line, mut counted) = (post.first_line, 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let mut start = |info: &str, lines_before_code: usize| {
            line += markdown[std::mem::replace(&mut counted, range.start)..range.start].matches('\n').count();
            let language = info.split([' ', ',', '{', ':']).next().unwrap_or_default().to_lowercase();
            let is_continued = info.split_whitespace().nth(1) == Some("continued");
            Some(Fence { language, is_continued, line: line + lines_before_code, code: String::new() })
        };
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => open = start(&info, 1),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => open = start("", 0),
            Event::Start(Tag::HtmlBlock) if opens_pre(markdown[range.clone()].trim_start()) => open = start("", 0),
            Event::Text(text) | Event::Html(text) => open.iter_mut().for_each(|fence| fence.code.push_str(&text)),
            Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock) => fences.extend(open.take()),
            _ => {}
        }
    }
    fences
}

fn opens_pre(line: &str) -> bool {
    line.starts_with("<pre>") || line.starts_with("<pre ")
}

/// Gives, line for line, Markdown in which CommonMark finds the code that a blog would show. Liquid's code tags become
/// fences. A line of HTML such as `<details>` becomes a heading, since it would take in a fence directly below it.
fn with_plain_fences(markdown: &str) -> String {
    const LIQUID_FENCE: &str = "~~~~~~~~";
    // What ends the code or the comment that the line is in.
    let mut closer: Option<&str> = None;
    let mut plain = String::new();
    for line in markdown.lines() {
        let (margin, text) = line.split_at(line.len() - line.trim_start_matches([' ', '\t', '>']).len());
        match (closer, liquid_tag(text)) {
            (None, Some(("highlight" | "codeblock", arguments))) => {
                let named = arguments.split_once("lang:").map_or(arguments, |(_, language)| language);
                plain.extend([margin, LIQUID_FENCE, named.split_whitespace().next().unwrap_or_default()]);
                closer = Some(LIQUID_FENCE);
            }
            (Some(LIQUID_FENCE), Some(("endhighlight" | "endcodeblock", _))) => {
                plain.extend([margin, LIQUID_FENCE]);
                closer = None;
            }
            (None, _) if is_html(text) && margin.replace('\t', "    ").len() < 4 => plain.extend([margin, "#"]),
            _ => {
                plain += line;
                closer = closer_after(text, closer);
            }
        }
        plain.push('\n');
    }
    plain
}

fn closer_after<'a>(line: &'a str, closer: Option<&'a str>) -> Option<&'a str> {
    let unlisted = line.trim_start_matches(|c: char| c.is_ascii_digit() || "-*+.) ".contains(c));
    let marks = &unlisted[..unlisted.len() - unlisted.trim_start_matches(['`', '~']).len()];
    match closer {
        Some(end @ ("-->" | "</pre>")) => closer.filter(|_| !line.contains(end)),
        Some(opening) => closer.filter(|_| !(line.starts_with(opening) && line.trim_end() == marks)),
        None if line.starts_with("<!--") => closer_after(line, Some("-->")),
        None if opens_pre(line) => closer_after(line, Some("</pre>")),
        None => (marks.len() >= 3 && !unlisted[marks.len()..].contains('`')).then_some(marks),
    }
}

fn is_html(line: &str) -> bool {
    let tag = line.strip_prefix('<').filter(|_| !opens_pre(line));
    tag.is_some_and(|tag| tag.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/'))
}

/// The name and the arguments of `{% name arguments %}`.
fn liquid_tag(line: &str) -> Option<(&str, &str)> {
    let inside = line.trim_end().strip_prefix("{%")?.strip_suffix("%}")?.trim_matches(['-', ' ']);
    Some(inside.split_once(' ').unwrap_or((inside, "")))
}
