//! A post as snippets to run, each with the prose above it for narration.

use crate::session::Source;
use crate::session::markdown::{self, Fence};

pub struct Post {
    pub snippets: Vec<Snippet>,
    /// The prose after the last snippet.
    pub closing: Vec<String>,
}

pub struct Snippet {
    pub prose: Vec<String>,
    pub fence: Fence,
}

impl Post {
    /// Code in other languages stays in the prose.
    pub fn read(post: &Source) -> Self {
        let lines: Vec<&str> = post.text.lines().collect();
        let is_border =
            |at: usize| lines.get(at).is_some_and(|line| ["```", "~~~", "{%"].iter().any(|it| line.contains(it)));
        let (mut title, mut next) = front_matter(&lines);
        let mut prose = |range: std::ops::Range<usize>| {
            let own = lines.get(range).unwrap_or_default().iter().map(ToString::to_string);
            title.take().into_iter().chain(own).collect()
        };
        let mut snippets = Vec::new();
        for fence in markdown::fences(post).into_iter().filter(Fence::is_objective_c) {
            let (first, end) = (fence.line - 1, fence.line - 1 + fence.code.lines().count());
            let is_fenced = first > next && is_border(first - 1);
            snippets.push(Snippet { prose: prose(next..first - usize::from(is_fenced)), fence });
            next = end + usize::from(is_fenced && is_border(end));
        }
        Self { snippets, closing: prose(next..lines.len()) }
    }
}

impl Snippet {
    /// A post of this snippet alone, on the lines that it has in the post `name`.
    pub fn alone(&self, name: &str) -> Source {
        let Fence { line, code, .. } = &self.fence;
        let border = "~".repeat(code.matches('~').count() + 3);
        let text = format!("{border}objc\n{}\n{border}\n", code.trim_end());
        Source { first_line: line.saturating_sub(1).max(1), ..Source::new(name, text) }
    }
}

/// The heading that a blog engine's front matter gives, and the first line after it.
fn front_matter(lines: &[&str]) -> (Option<String>, usize) {
    let [border @ ("---" | "+++"), rest @ ..] = lines else { return (None, 0) };
    let Some(length) = rest.iter().position(|line| line == border) else { return (None, 0) };
    let title =
        rest[..length].iter().find_map(|line| line.strip_prefix("title")?.trim_start().strip_prefix([':', '=']));
    (title.map(|title| format!("# {}", title.trim().trim_matches(['"', '\'']))), length + 2)
}
