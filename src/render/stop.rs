//! A stop: where it is, what has just happened, and the source around it.

use unicode_segmentation::UnicodeSegmentation;

use super::page::Page;
use super::paint::{Tone, escape, escape_tagged, width};
use crate::inspect::{Cause, Place, SourceLine, StopReason, Stopped};
use crate::text::{Text, text};

const TAB: &str = "    ";

impl Page<'_> {
    pub(super) fn stopped(&mut self, stop: &Stopped) {
        let Cause { reason, number, text, old, new } = &stop.cause;
        if stop.function.is_empty() && *reason == StopReason::Frame {
            return self.title(format!("No call is in progress on thread {}.", stop.thread));
        }
        let function = if stop.function.is_empty() { "the library".into() } else { stop.function.clone() };
        let opening = match (reason, number) {
            (StopReason::Frame, _) => format!("frame #{}:", stop.frame),
            (StopReason::Breakpoint, Some(number @ 1..)) => format!("Stopped at breakpoint {number} in"),
            (StopReason::Watchpoint, Some(number)) => format!("Stopped at watchpoint {number} in"),
            (StopReason::Pause, _) => "Paused in".into(),
            _ => "Stopped in".into(),
        };
        let place = stop.place.as_ref().map(|place| {
            let file = place.file.rsplit(['/', '\\']).next().unwrap_or_default();
            format!("{} {file}:{}", if stop.is_callers_place { ", called from" } else { " at" }, place.line)
        });
        let thread = stop.has_threads.then(|| format!(", on thread {}", stop.thread));
        // It is never wrapped, so that a test of it holds whatever the file's name.
        let heading = text!("{opening} {function}{}{}", place.unwrap_or_default(), thread.unwrap_or_default());
        self.line(&self.paint(escape_tagged(heading), Tone::Title));
        text.iter().for_each(|text| self.labelled("  ", Tone::Plain, text));
        let values = [("old", old), ("new", new)].into_iter();
        self.fields("  ", &values.filter_map(|(name, it)| Some((name, Text::of(it.as_ref()?)))).collect::<Vec<_>>());
        let Some(place) = &stop.place else { return };
        // The runtime takes many steps on one line, and the lines around it would bury them.
        let is_shown = |line: &&SourceLine| *reason != StopReason::Runtime || line.number == place.line;
        self.source(&stop.lines.iter().filter(is_shown).cloned().collect::<Vec<_>>(), place);
    }

    fn source(&mut self, lines: &[SourceLine], place: &Place) {
        let digits = lines.last().map_or(0, |line| line.number.to_string().len());
        let room = self.style.width.saturating_sub(digits + 5).max(20);
        for SourceLine { number, text } in lines {
            let is_current = *number == place.line;
            let at = text.char_indices().nth(place.column - 1).filter(|_| is_current).map_or(0, |(at, _)| at);
            let [before, rest] = [&text[..at], &text[at..]].map(|part| escape(&part.replace('\t', TAB)));
            let is_cut = width(&before) > room / 2 && width(&before) + width(&rest) > room;
            let before = if is_cut { format!("…{}", last_columns(&before, room / 4)) } else { before };
            let code = first_columns(&(before.clone() + &rest), room);
            let (arrow, tone) = if is_current { ('→', Tone::Title) } else { (' ', Tone::Plain) };
            let margin = format!("{arrow} {number:>digits$} │ ");
            self.line(
                &(self.paint(margin, if is_current { Tone::Caution } else { Tone::Faint }) + &self.paint(code, tone)),
            );
            // The arrow alone would not say which of the line's statements is meant.
            if before.contains([';', '{']) || is_cut {
                let margin = self.paint(format!("  {:digits$} │ ", ""), Tone::Faint);
                self.line(&(margin + &" ".repeat(width(&before)) + &self.paint("^", Tone::Caution)));
            }
        }
    }
}

fn fitting<'t>(graphemes: impl Iterator<Item = &'t str>, room: usize) -> Vec<&'t str> {
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += width(grapheme);
        used <= room
    };
    graphemes.take_while(fits).collect()
}

fn first_columns(text: &str, room: usize) -> String {
    if width(text) <= room { text.into() } else { fitting(text.graphemes(true), room - 1).concat() + "…" }
}

fn last_columns(text: &str, room: usize) -> String {
    fitting(text.graphemes(true).rev(), room).into_iter().rev().collect()
}
