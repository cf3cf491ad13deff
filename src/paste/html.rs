//! Turns code that was copied from a page's HTML source back into code. Its lines are those that the page shows.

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
        has_entities = has_entities
            || ENTITIES.iter().filter_map(|entity| rest.strip_prefix(entity)).any(|after| !is_address(before, after));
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

/// Some highlighters write a whole listing on one line, and end its lines with `<br>` or `</div>`. Where the source's
/// own line ends there too, the two are one line end.
fn without_tags(mut text: &str) -> String {
    let (mut code, mut line_ends) = (String::new(), 0);
    while !text.is_empty() {
        let length = if let Some(length) = tag_length(text, &TAGS) {
            let is_in_line = line_ends == 0 && !code.is_empty() && !code.ends_with('\n');
            let closes_line = is_in_line && text[..length].eq_ignore_ascii_case("</div>");
            line_ends += usize::from(closes_line || tag_length(text, &["br"]).is_some());
            length
        } else {
            let length = text.match_indices('<').map(|(at, _)| at).find(|at| *at > 0).unwrap_or(text.len());
            let (line_ends, kept) = (std::mem::take(&mut line_ends), &text[..length]);
            if !kept.trim_start_matches([' ', '\t', '\r']).starts_with('\n') {
                code += &"\n".repeat(line_ends);
            }
            code += kept;
            length
        };
        text = &text[length..];
    }
    code + &"\n".repeat(line_ends)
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
    fn a_line_ends_where_the_page_ends_it() {
        for page in [
            "<pre><span>a; // one</span><br><span>b;</span></pre>",
            "<pre>a; // one<BR />\nb;</pre>",
            "<pre><div>a; // one</div><div>b;",
            "<pre><div>a; // one<br></div>\n<div>b;",
            "<pre>a; // one&#10;b;</pre>",
        ] {
            assert_eq!(as_code(page).unwrap(), "a; // one\nb;", "{page}");
        }
    }

    #[test]
    fn code_that_only_mentions_html_is_left_alone() {
        for code in ["puts(\"<pre>&lt;\"); // &gt; x", "int *p = &amp; int *q = &lt;", "id<code> x;", "{ f = g &gt; }"]
        {
            assert_eq!(as_code(code), None, "{code}");
        }
    }
}
