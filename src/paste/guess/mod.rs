//! Guesses at what a post leaves out, made for a whole paste before any of it runs.
//!
//! A guess is ordinary script text, run between the paste's own inputs, or a change in their order. So the journal, `undo`
//! and `save` need to know nothing of guesses, and the compiler stays as strict for a paste as for a script.

mod declarations;
mod entry_point;
mod order;
mod owner;
mod piece;
mod settings;

use piece::Piece;

use crate::compile::{Compiler, Rehearsal};
use crate::syntax::scan::{Lexeme, lexemes};
use crate::syntax::{Diagnostic, Span, Step};

/// Reads text as a script, and runs none of it.
pub trait Parse {
    /// Text that a guess wrote.
    fn new_text(&mut self, text: &str) -> Vec<Step>;
    /// Reads on with the macros that are in force before the paste's step that ends after this offset.
    fn go_to(&mut self, offset: u32);
    /// A part of the paste. Its macros stay in force.
    fn part(&mut self, span: Span) -> Vec<Step>;
    fn text(&self, span: Span) -> &str;
}

/// A step that runs out of its turn: a guess wrote it, or moved it.
#[derive(Clone)]
pub struct Inserted {
    /// It runs before the first of the paste's steps that ends after this offset, or else after the last.
    pub before: u32,
    pub step: Step,
    /// The note that owns up to the guess.
    pub note: Option<Diagnostic>,
    /// The user did not write it, so the compiler's notes about it are not shown.
    pub is_made_up: bool,
}

#[derive(Default)]
pub struct Guesses {
    /// In the order that they run.
    pub inserted: Vec<Inserted>,
    /// The paste's steps that do not run in their own turn.
    pub moved: Vec<Span>,
    /// Set if the paste is compiled without ARC.
    pub manual_counting: Option<Diagnostic>,
}

/// A paste's steps, in the order that they will run.
struct Paste<'a> {
    whole: Span,
    pieces: Vec<Piece>,
    /// As the session stands before the paste.
    compiler: Compiler,
    parser: &'a mut dyn Parse,
    moved: Vec<Span>,
}

/// Gives the guesses, and a rehearsal of the paste with them made.
pub fn guess(whole: Span, steps: &[Step], compiler: &Compiler, parser: &mut dyn Parse) -> (Guesses, Rehearsal) {
    let pieces = steps.iter().cloned().map(Piece::pasted).collect();
    let mut paste = Paste { whole, pieces, compiler: compiler.clone(), parser, moved: Vec::new() };
    let manual_counting = paste.manual_counting();
    paste.compiler.arc &= manual_counting.is_none();
    paste.follow_file_comments();
    paste.define_before_use();
    paste.load_categories_last();
    paste.choose_class_of_self();
    paste.supply_superclasses();
    paste.supply_classes_named_in_strings();
    let rehearsal = paste.supply_declarations();
    paste.call_entry_point(steps);
    paste.note_link_order();
    paste.note_settings();
    (Guesses { inserted: inserted(paste.pieces), moved: paste.moved, manual_counting }, rehearsal)
}

fn inserted(pieces: Vec<Piece>) -> Vec<Inserted> {
    let (mut inserted, mut before) = (Vec::new(), u32::MAX);
    for Piece { step, note, origin, .. } in pieces.into_iter().rev() {
        match origin {
            piece::Origin::InTurn => before = step.span.start,
            origin => inserted.push(Inserted { before, step, note, is_made_up: origin == piece::Origin::MadeUp }),
        }
    }
    inserted.reverse();
    inserted
}

/// How the comments say that a text is compiled without ARC. Comments that speak of ARC too compare the two, and code
/// that is written for ARC only mentions the other way, so there only an opening comment counts.
fn phrase_for_manual_counting(text: &str, is_written_for_arc: bool) -> Option<&'static str> {
    const PHRASES: [&str; 9] =
        ["MRC", "MRR", "非ARC", "非 ARC", "关闭ARC", "non-ARC", "without ARC", "no ARC", "-fno-objc-arc"];
    let phrase_in = |comments: &str| {
        let comments = comments.to_ascii_uppercase();
        let says = |text: &str, phrase: &str| {
            let is_letter = |c: char| c.is_ascii_alphabetic();
            let phrase = phrase.to_ascii_uppercase();
            let mut places = text.match_indices(&phrase).map(|(at, _)| at);
            places.any(|at| !text[..at].ends_with(is_letter) && !text[at + phrase.len()..].starts_with(is_letter))
        };
        let rest =
            PHRASES.iter().fold(comments.clone(), |rest, phrase| rest.replace(&phrase.to_ascii_uppercase(), " "));
        PHRASES.into_iter().find(|phrase| says(&comments, phrase)).filter(|_| !says(&rest, "ARC"))
    };
    let comments = lexemes(text).filter(|(lexeme, _)| *lexeme == Lexeme::Comment).map(|(_, range)| &text[range]);
    let comments: Vec<&str> = comments.collect();
    let opening = comments.first().filter(|first| text.trim_start().starts_with(**first));
    opening
        .and_then(|opening| phrase_in(opening))
        .or_else(|| phrase_in(&comments.join("\n")).filter(|_| !is_written_for_arc))
}

impl Paste<'_> {
    /// Puts `text` before the piece at `index`, and gives how many pieces that added.
    fn insert(&mut self, index: usize, text: &str, mut note: Option<Diagnostic>) -> usize {
        let mut steps = self.parser.new_text(text);
        steps.resize_with(steps.len().max(1), Step::default);
        let count = steps.len();
        self.pieces.splice(index..index, steps.into_iter().map(|step| Piece::made_up(step, note.take())));
        count
    }

    fn remove(&mut self, index: usize) -> Piece {
        let piece = self.pieces.remove(index);
        self.take_out_of_turn(piece)
    }

    fn take_out_of_turn(&mut self, piece: Piece) -> Piece {
        if piece.origin == piece::Origin::InTurn {
            self.moved.push(piece.step.span);
            return Piece { origin: piece::Origin::Moved, ..piece };
        }
        piece
    }

    fn rehearse(&self) -> Rehearsal {
        let mut rehearsal = Rehearsal::new(&self.compiler);
        self.pieces.iter().flat_map(|piece| &piece.step.inputs).for_each(|input| rehearsal.input(input));
        rehearsal.end_text();
        rehearsal
    }

    /// The paste gives one of these commands itself.
    fn has_command(&self, words: &[&str]) -> bool {
        let own = self.pieces.iter().filter(|piece| piece.origin != piece::Origin::MadeUp);
        own.filter_map(Piece::command).any(|command| words.contains(&&*command.word.name))
    }

    fn is_written_for_arc(&self) -> bool {
        const WORDS: [&str; 5] = ["__weak", "__strong", "__bridge", "__bridge_transfer", "__bridge_retained"];
        self.pieces.iter().any(|piece| WORDS.iter().any(|word| piece.names(word)))
    }

    fn manual_counting(&self) -> Option<Diagnostic> {
        let names = |words: &[&str]| self.pieces.iter().any(|piece| words.iter().any(|word| piece.names(word)));
        let is_written_for_arc = self.is_written_for_arc();
        let is_evidence = |words: &[piece::Word]| match [&*words[0].text, &*words[1].text, &*words[2].text] {
            [_, "retain" | "release" | "autorelease", "]"] | ["[", "NSAutoreleasePool", _] => true,
            [_, "Block_copy" | "Block_release", "("] => !is_written_for_arc,
            [_, "retainCount", "]"] | [".", "retainCount", _] | ["super", "dealloc", "]"] => !is_written_for_arc,
            _ => false,
        };
        if !self.compiler.arc || self.has_command(&["arc"]) || names(&["objc_arc"]) {
            return None;
        }
        if let Some(phrase) = phrase_for_manual_counting(self.parser.text(self.whole), is_written_for_arc) {
            let first = self.pieces.first()?.step.span;
            return Some(Diagnostic::note(first, format!("a comment says {phrase}, so ARC is off for this paste")));
        }
        let word = &self.pieces.iter().flat_map(|piece| piece.words.windows(3)).find(|words| is_evidence(words))?[1];
        Some(Diagnostic::note(word.span, format!("ARC forbids `{}`, so it is off for this paste", word.text)))
    }
}
