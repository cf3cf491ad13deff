//! Turns code that was copied from a page's HTML source back into code. Every line keeps its number.

use crate::syntax::scan::{Lexeme, lexemes};

const WRAPPERS: [&str; 2] = ["pre", "code"];
/// What highlighters put around words and lines.
const TAGS: [&str; 9] = ["pre", "code", "span", "div", "br", "font", "a", "b", "i"];
const ENTITIES: [&str; 9] = ["&lt;", "&gt;", "&amp;", "&quot;", "&nbsp;", "&#34;", "&#39;", "&#x27;", "&#160;"];

/// `None` unless `text` is plainly HTML: a line of it opens `<pre>` or `<code>`, or its code holds an entity.
pub fn as_code(text: &str) -> Option<String> {
    let (mut has_tags, mut has_entities) = (false, false);
    // A string or a comment may well be about HTML.
    for (_, at) in lexemes(text).filter(|(lexeme, _)| matches!(lexeme, Lexeme::Punctuator("<" | "&"))) {
        let (before, rest) = text.split_at(at.start);
        let before = before.trim_end_matches([' ', '\t']);
        let starts_line = before.is_empty() || before.ends_with(['\n', '>']);
        has_tags |= (starts_line || rest.starts_with("</")) && tag_length(rest, &WRAPPERS).is_some();
        has_entities |=
            ENTITIES.iter().filter_map(|entity| rest.strip_prefix(entity)).any(|after| !is_address(before, after));
    }
    let untagged = if has_tags { &without_tags(text) } else { text };
    (has_tags || has_entities).then(|| html_escape::decode_html_entities(untagged).replace('\u{a0}', " "))
}

/// `p = &amp;` and `n = m &lt;` are C, for variables named `amp` and `lt`. Escaped code goes on after its entity.
fn is_address(before: &str, after: &str) -> bool {
    let rest_of_line = after.lines().next().unwrap_or_default().trim();
    let ends_statement = rest_of_line.is_empty() || rest_of_line.starts_with(['}', '/']);
    let wants_operand = before.ends_with('=') || before.ends_with("return");
    ends_statement || (wants_operand && after.starts_with(' '))
}

/// The length of the opening or closing tag that starts `text`, if it has one of these names and ends on its line.
fn tag_length(text: &str, names: &[&str]) -> Option<usize> {
    let inside = text.strip_prefix("</").or_else(|| text.strip_prefix('<'))?;
    let name = &inside[..inside.find([' ', '/', '>', '\n', '<'])?];
    let end = text[1..].find(['>', '\n', '<']).filter(|_| names.iter().any(|it| it.eq_ignore_ascii_case(name)))? + 1;
    text[end..].starts_with('>').then_some(end + 1)
}

fn without_tags(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(at) = text.find('<') {
        let tag = tag_length(&text[at..], &TAGS);
        let kept = if tag.is_some() { at } else { at + 1 };
        code += &text[..kept];
        text = &text[kept + tag.unwrap_or(0)..];
    }
    code + text
}

#[cfg(test)]
mod tests {
    use super::as_code;

    #[test]
    fn tags_go_and_entities_are_decoded_once() {
        let page = "<pre class=\"x\"><code><span class=\"k\">if</span> (a &lt;= b &amp;&amp; p-&gt;q)\nputs(&quot;&amp;lt;&quot;);</code></pre>";
        assert_eq!(as_code(page).unwrap(), "if (a <= b && p->q)\nputs(\"&lt;\");");
        assert_eq!(as_code("<pre>\nid<NSCopying> k = a<b;\n</pre>").unwrap(), "\nid<NSCopying> k = a<b;\n");
        assert_eq!(as_code("int *p = &amp;n;").unwrap(), "int *p = &n;");
    }

    #[test]
    fn code_that_only_mentions_html_is_left_alone() {
        for code in ["puts(\"<pre>&lt;\"); // &gt; x", "int *p = &amp; int *q = &lt;", "id<code> x;", "{ f = g &gt; }"]
        {
            assert_eq!(as_code(code), None, "{code}");
        }
    }
}
