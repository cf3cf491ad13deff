//! Tables that fit. comfy-table lays plain text out, and colour is added to its lines afterwards.
//!
//! Every table stays aligned: a long selector breaks after a colon, and a word is split only if nothing else will do.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::Display;

use comfy_table::{
    CellAlignment, ColumnConstraint, ContentArrangement, ContentLineStyle, LineStyle, Table, TableStyle, Width,
};

use super::page::Page;
use super::paint::{Retagger, Tone, escape, escape_tagged, narrowest, units, width};
use crate::text::Text;

/// Stands for `│` until the cells are painted. No escaped text holds a control character.
const EDGE: char = '\x1f';
/// Where a selector may break. It takes no room.
const SOFT_BREAK: char = '\u{200b}';
/// Holds a short unit, such as `-[User name]`, on one line.
const HARD_SPACE: &str = "\u{2007}";
const SHORT_UNIT: usize = 36;
/// One space on each side of a cell.
const PADDING: usize = 2;

const BORDERS: TableStyle = TableStyle::new()
    .top_border(LineStyle::new('╭', '─', '┬', '╮'))
    .header_lines(ContentLineStyle::new(EDGE, EDGE, EDGE))
    .header_separator(LineStyle::new('├', '─', '┼', '┤'))
    .content_lines(ContentLineStyle::new(EDGE, EDGE, EDGE))
    .bottom_border(LineStyle::new('╰', '─', '┴', '╯'));

#[derive(Clone, Default, PartialEq)]
pub struct Cell {
    /// Each starts a line of its own.
    parts: Vec<(Text, Tone)>,
    is_number: bool,
    /// Another column says this too, so it may give way to `…]` if the table would not fit otherwise.
    repeat: Option<String>,
}

pub fn cell(text: impl Display) -> Cell {
    toned(text, Tone::Plain)
}

pub fn toned(text: impl Display, tone: Tone) -> Cell {
    Cell::default().and(text, tone)
}

pub fn number(number: impl Display) -> Cell {
    Cell { is_number: true, ..cell(number) }
}

impl Cell {
    /// Adds a line, unless it is empty.
    pub fn and(mut self, text: impl Display, tone: Tone) -> Self {
        self.parts.extend(Some((escape_tagged(text), tone)).filter(|(text, _)| !text.is_empty()));
        self
    }

    /// For a method's name, when `selector` has a column of its own.
    pub fn repeating(self, selector: &str) -> Self {
        Self { repeat: Some(format!(" {}]", escape(selector))), ..self }
    }

    fn shorten(&mut self) {
        if let (Some(repeat), Some((text, _))) = (self.repeat.take(), self.parts.first_mut()) {
            *text = text.map(|piece| piece.replacen(&repeat, " …]", 1));
        }
    }

    fn is_selector(&self) -> bool {
        matches!(&self.parts[..], [(text, _)] if !text.contains(' '))
    }

    /// The least room in which no word is split. With `at_colons`, a selector counts as its keywords.
    fn narrowest(&self, at_colons: bool) -> usize {
        let of_part = |(text, _): &(Text, Tone)| match at_colons && self.is_selector() {
            true => text.split_inclusive(':').map(width).max().unwrap_or(0),
            false => narrowest(text),
        };
        self.parts.iter().map(of_part).max().unwrap_or(0)
    }

    fn widest_unit(&self) -> usize {
        let widths = self.parts.iter().flat_map(|(text, _)| units(text)).map(|unit| width(unit.trim_end()));
        widths.filter(|&width| width <= SHORT_UNIT).max().unwrap_or(0)
    }

    /// `room` is the least that its column will have.
    fn for_layout(&self, room: usize) -> comfy_table::Cell {
        let held = |unit: &str| match unit.trim_end() {
            words if width(words) <= room => words.replace(' ', HARD_SPACE) + &unit[words.len()..],
            _ => unit.into(),
        };
        let cell = match &self.parts[..] {
            [(selector, _)] if self.is_selector() => {
                let keywords: Vec<_> = selector.split_inclusive(':').map(|it| with_humps(it, room)).collect();
                comfy_table::Cell::new(keywords.join(&SOFT_BREAK.to_string())).set_delimiter(SOFT_BREAK)
            }
            parts => {
                let lines: Vec<String> = parts.iter().map(|(text, _)| units(text).map(held).collect()).collect();
                comfy_table::Cell::new(lines.join("\n"))
            }
        };
        cell.set_alignment(if self.is_number { CellAlignment::Right } else { CellAlignment::Left })
    }
}

/// A table's columns, the width and the colouring that it was drawn for, and its lines.
type Drawn = (Vec<Vec<Cell>>, (usize, bool), Vec<String>);

thread_local! {
    /// A watch draws its table as it was and as it is after every input, and layout is most of what that costs.
    static LAST_DRAWN: RefCell<Drawn> = RefCell::default();
}

impl Page<'_> {
    /// A column with nothing in it is left out.
    pub fn table<const N: usize>(&mut self, headers: [&str; N], rows: impl IntoIterator<Item = [Cell; N]>) {
        let mut columns = headers.map(|header| vec![toned(header, Tone::Title)]);
        rows.into_iter().for_each(|row| columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell)));
        let is_used = |column: &Vec<Cell>| column[1..].iter().any(|cell| !cell.parts.is_empty());
        self.draw_columns(columns.into_iter().filter(is_used).collect());
    }

    fn draw_columns(&mut self, columns: Vec<Vec<Cell>>) {
        let look = (self.style.width, self.style.colour);
        LAST_DRAWN.with_borrow_mut(|last| {
            if (&last.0, last.1) != (&columns, look) {
                *last = (columns.clone(), look, self.lay_out(columns));
            }
            last.2.iter().for_each(|line| self.line(line));
        });
    }

    fn lay_out(&self, mut columns: Vec<Vec<Cell>>) -> Vec<String> {
        let Some(row_count) = columns.first().map(Vec::len) else { return Vec::new() };
        let room = self.style.width.saturating_sub((PADDING + 1) * columns.len() + 1);
        let least = least_widths(&mut columns, room);

        let row = |index: usize| columns.iter().zip(&least).map(move |(column, &room)| column[index].for_layout(room));
        let columns_of = |count: usize| u16::try_from(count).unwrap_or(u16::MAX);
        let at_least = |&width: &usize| ColumnConstraint::LowerBoundary(Width::Fixed(columns_of(width + PADDING)));
        let mut table = Table::new();
        table.load_style(BORDERS).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(columns_of(self.style.width)).set_header(row(0)).add_rows((1..row_count).map(row));
        table.set_constraints(least.iter().map(at_least));

        let mut tones: Vec<_> = columns.iter().map(|column| Tones::of(column)).collect();
        let paint = |line: String| {
            let line = line.replace(SOFT_BREAK, "").replace(HARD_SPACE, " ");
            let Some(cells) = line.strip_prefix(EDGE) else { return line };
            let cells = cells
                .split(EDGE)
                .zip(&mut tones)
                .map(|(cell, tones)| cell.replacen(cell.trim(), &tones.paint(cell.trim(), self), 1) + "│");
            format!("│{}", cells.collect::<String>())
        };
        table.lines().map(paint).collect()
    }
}

/// Lets a name that is wider than `room` break where a capital starts its next word.
fn with_humps(name: &str, room: usize) -> String {
    let (mut text, mut previous) = (String::new(), ' ');
    let is_wide = width(name) > room;
    for character in name.chars() {
        text.extend((is_wide && character.is_uppercase() && previous.is_lowercase()).then_some(SOFT_BREAK));
        text.push(character);
        previous = character;
    }
    text
}

/// What each column must have. Until all fit in `room`, units break, repeats are dropped, selectors break, and then words.
fn least_widths(columns: &mut [Vec<Cell>], room: usize) -> Vec<usize> {
    let widths = |columns: &[Vec<Cell>], at_colons| -> Vec<usize> {
        let widest = |column: &Vec<Cell>| column.iter().map(|cell| cell.narrowest(at_colons)).max().unwrap_or(0);
        columns.iter().map(widest).collect()
    };
    let fits = |widths: &[usize]| widths.iter().sum::<usize>() <= room;
    let roomy = |column: &Vec<Cell>| column.iter().map(|cell| cell.narrowest(false).max(cell.widest_unit())).max();
    if let Some(widths) = columns.iter().map(roomy).collect::<Option<Vec<_>>>().filter(|it| fits(it)) {
        return widths;
    }
    if !fits(&widths(columns, false)) {
        columns.iter_mut().flatten().for_each(Cell::shorten);
    }
    let least = Some(widths(columns, false)).filter(|it| fits(it)).unwrap_or_else(|| widths(columns, true));
    let capped = |cap: usize| least.iter().map(|&width| width.min(cap)).collect::<Vec<_>>();
    (2..=room).rev().map(capped).find(|it| fits(it)).unwrap_or_else(|| capped(1))
}

/// A column's parts from top to bottom, each with how many of its characters have yet to be drawn.
struct Tones(VecDeque<(usize, Tone, Retagger)>);

impl Tones {
    fn of(column: &[Cell]) -> Self {
        let parts = column
            .iter()
            .flat_map(|cell| &cell.parts)
            .map(|(text, tone)| (inked(text), *tone, Retagger::new(text.clone())));
        Self(parts.filter(|(count, ..)| *count > 0).collect())
    }

    /// Paints the column's next line. Each part starts a line, so a line has only one tone.
    fn paint(&mut self, line: &str, page: &Page<'_>) -> String {
        let Some((left, tone, retagger)) = self.0.front_mut() else { return line.into() };
        *left = left.saturating_sub(inked(line));
        let painted = page.paint(retagger.next_line(line), *tone);
        self.0.pop_front_if(|(left, ..)| *left == 0);
        painted
    }
}

/// Layout adds and drops only blanks, so the count of other characters finds a part in the laid-out lines.
fn inked(text: &str) -> usize {
    text.chars().filter(|&c| !c.is_whitespace() && c != SOFT_BREAK).count()
}
