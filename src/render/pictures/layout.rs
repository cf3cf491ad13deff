//! Where a graph's boxes and arrows go. Boxes stand in columns and arrows keep to the gutters, so none crosses a box.

use unicode_segmentation::UnicodeSegmentation;

use crate::inspect::Node;
use crate::render::paint::{escape, width};

pub type Point = (usize, usize);

pub const MARGIN: usize = 12;
/// The height of a box's title and detail, and of each field below them.
pub const HEADER: usize = 46;
pub const FIELD: usize = 22;
pub const PADDING: usize = 10;
/// Font sizes: of a title, and of all else.
pub const LARGE: usize = 15;
pub const SMALL: usize = 13;
/// No line in a box has more columns.
const LONGEST_LINE: usize = 36;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rectangle {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

impl Rectangle {
    pub fn right(self) -> usize {
        self.x + self.width
    }

    pub fn bottom(self) -> usize {
        self.y + self.height
    }

    pub fn middle(self) -> usize {
        self.x + self.width / 2
    }
}

#[derive(Default)]
pub struct Route {
    pub points: Vec<Point>,
    /// The four points are those of a Bézier curve, and not corners.
    pub is_curve: bool,
    /// Where the label's baseline starts, if the edge shows its label.
    pub label: Option<Point>,
    /// The label is a field of the box that the edge leaves.
    pub is_field: bool,
}

impl Route {
    /// Leaves and arrives level, bending towards `x`.
    pub fn curve(from: Point, x: usize, to: Point) -> Self {
        Self { points: vec![from, (x, from.1), (x, to.1), to], is_curve: true, ..Self::default() }
    }

    pub fn corners(points: Vec<Point>) -> Self {
        Self { points, ..Self::default() }
    }
}

/// One box for each node and one route for each edge.
pub struct Layout {
    pub boxes: Vec<Rectangle>,
    pub routes: Vec<Route>,
}

impl Layout {
    pub fn size(&self) -> Point {
        let corners = self.boxes.iter().map(|it| (it.right(), it.bottom()));
        let points = corners.chain(self.routes.iter().flat_map(|route| route.points.iter().copied()));
        points.fold((0, 0), |(width, height), (x, y)| (width.max(x + MARGIN), height.max(y + MARGIN)))
    }
}

/// A line as a box shows it: escaped, and cut if it is long.
pub fn clipped(text: &str) -> String {
    let (text, mut columns) = (escape(text), 0);
    let past = text.grapheme_indices(true).find(|(_, grapheme)| {
        columns += width(grapheme);
        columns > LONGEST_LINE
    });
    past.map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

/// A monospaced character is a little over three fifths as wide as its font is high.
pub fn text_width(text: &str, font_size: usize) -> usize {
    (width(text) * font_size * 61).div_ceil(100)
}

/// The room that a box needs for its title, its detail and its retain count.
pub fn header_width(node: &Node) -> usize {
    let count = node.retain_count.map_or(0, |count| badge_width(count) + PADDING);
    let title = text_width(&clipped(&node.title), LARGE) + count;
    title.max(text_width(&clipped(&node.detail), SMALL)).max(48) + 2 * PADDING
}

pub fn badge_width(count: u64) -> usize {
    text_width(&count.to_string(), SMALL) + 11
}

/// Where the `place`th of `count` arrows meets the side of a box's header, so that no two share a head.
pub fn port(header: Rectangle, place: usize, count: usize) -> usize {
    header.y + HEADER * (place + 1) / (count + 1)
}
