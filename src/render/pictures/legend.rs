//! What a graph's colours and lines mean. Only those that it uses are listed.

use super::layout::{MARGIN, Point, Route, SMALL, text_width};
use super::markup::Change;
use super::scene::Scene;
use super::svg;
use crate::inspect::{EdgeKind, NodeKind};
use crate::text::Locale;

const SAMPLE: Point = (34, 18);
const GAP: usize = 8;

/// A small drawing, and its meaning.
type Entry = (String, &'static str);

fn entries(scene: &Scene, locale: Locale) -> Vec<Entry> {
    let lines = [
        (EdgeKind::Isa, "isa", "isa"),
        (EdgeKind::Superclass, "superclass", "superclass"),
        (EdgeKind::Strong, "owns", "持有"),
        (EdgeKind::Cycle, "in a retain cycle", "循环引用"),
        (EdgeKind::Weak, "weak", "弱引用"),
        (EdgeKind::Unretained, "not retained", "不持有"),
    ];
    let boxes = [
        (NodeKind::Root, "a root, or held by a variable", "根，或被变量持有"),
        (NodeKind::Leaked, "no root leads to it", "从根无法到达"),
    ];
    let changes = [(Change::Changed, "just changed", "刚刚改变"), (Change::Gone, "just gone", "刚刚消失")];
    let graph = &scene.graph;
    let route = Route::corners(vec![(1, SAMPLE.1 / 2), (SAMPLE.0 - 1, SAMPLE.1 / 2)]);
    let lines = lines.into_iter().filter(|line| graph.edges.iter().any(|edge| edge.kind == line.0));
    let lines = lines.map(|(kind, english, chinese)| (svg::edge(kind, Change::Same, &route, ""), english, chinese));
    let boxes = boxes.into_iter().filter(|it| graph.nodes.iter().any(|node| node.kind == it.0));
    let boxes = boxes.map(|(kind, english, chinese)| (svg::swatch(kind, Change::Same), english, chinese));
    let has_counts = graph.nodes.iter().any(|node| node.retain_count.is_some());
    let count = has_counts.then(|| (svg::badge(1, (SAMPLE.0 - 6, 0)), "retain count", "引用计数"));
    let changes =
        changes.into_iter().filter(|it| scene.node_changes.contains(&it.0) || scene.edge_changes.contains(&it.0));
    let changes = changes.map(|(change, english, chinese)| (svg::swatch(NodeKind::Freed, change), english, chinese));
    let all = lines.chain(boxes).chain(count).chain(changes);
    all.map(|(sample, english, chinese)| (sample, locale.pick(english, chinese))).collect()
}

pub fn html(scene: &Scene, locale: Locale) -> String {
    let (width, height) = SAMPLE;
    let item = |(sample, meaning): Entry| {
        format!(r#"<li><svg width="{width}" height="{height}" aria-hidden="true">{sample}</svg>{meaning}</li>"#)
    };
    format!("<ul class=\"legend\">{}</ul>", entries(scene, locale).into_iter().map(item).collect::<String>())
}

/// The entries in rows no wider than `room`, from `top` down, and where they end.
pub fn drawn(scene: &Scene, top: usize, room: usize) -> (String, usize) {
    let (mut markup, mut x, mut y) = (String::new(), MARGIN, top);
    for (sample, meaning) in entries(scene, Locale::English) {
        let width = SAMPLE.0 + GAP + text_width(meaning, SMALL);
        if x + width > room {
            (x, y) = (MARGIN, y + SAMPLE.1 + GAP);
        }
        let words = svg::detail((SAMPLE.0 + GAP, SAMPLE.1 - 5), meaning);
        markup += &format!("<g transform=\"translate({x} {y})\">{sample}{words}</g>\n");
        x += width + 2 * GAP;
    }
    (markup, y + SAMPLE.1 + MARGIN)
}
