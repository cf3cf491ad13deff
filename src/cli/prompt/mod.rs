//! The prompt: reads inputs of one line or many, runs them, and keeps the history.
//!
//! Nothing that happens to an input ends the session: not an error, not Ctrl-C, not a bug in objcrt.

mod draft;
mod helper;
pub mod highlight;
mod history;

use std::cell::RefCell;

use draft::Draft;
use helper::Helper;
use owo_colors::OwoColorize;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{Cmd, ColorMode, CompletionType, Config, EventHandler, KeyCode, KeyEvent, Modifiers};

pub use super::interrupts::catch_interrupts;
use super::interrupts::pausing;
use super::printer::Printer;
use super::teach;
use crate::front_end::{Options, Reading, Report, Session, Status, StopReason, Wanting, catch_panic, learn};

type Editor<'a, 'b> = rustyline::Editor<Helper<'a, 'b>, FileHistory>;

/// So many empty lines in a row give up on an unfinished input, and run it as it is.
const BLANK_LINES_TO_RUN: usize = 2;

/// As in LLDB, Enter alone at a stop repeats one of these.
const STEPS: [&str; 10] = ["s", "step", "s --runtime", "step --runtime", "si", "n", "next", "back", "up", "down"];

/// How a prompt was left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Left {
    Quit,
    /// Ctrl-D.
    EndOfInput,
    /// One of the caller's own words, typed alone.
    Word(&'static str),
}

pub fn greet(session: &Session, printer: &mut Printer) {
    let name = format!("objcrt {}", env!("CARGO_PKG_VERSION"));
    let name = if printer.style.colour { name.bold().to_string() } else { name };
    printer.print(format!(
        "{name}: a model of Apple's Objective-C runtime ({}, ARC {})\n\
         Try  class User  then  u = [User new]  then  isa u,  cache u  or  dealloc u.\n\
         Or paste Objective-C. `learn` has lessons, `help` the rest, and Ctrl-D leaves.\n",
        session.profile().name,
        if session.arc() { "on" } else { "off" },
    ));
}

/// Prompts with `name> ` until `quit`, Ctrl-D or one of `words`.
pub fn interact(
    session: &mut Session,
    printer: &mut Printer,
    name: &str,
    words: &[&'static str],
) -> Result<Left, Box<Report>> {
    let cannot_read = |cause: ReadlineError| Report::error(format!("cannot read from the terminal: {cause}"));
    let session = RefCell::new(session);
    let mut editor = editor(&session, printer.style.colour).map_err(cannot_read)?;
    let history = history::History::load(&mut editor);
    printer.is_interactive = true;
    session.borrow_mut().reads_after_programs = true;
    let mut last_step = None;
    loop {
        printer.end_line();
        printer.flush();
        let stop = session.borrow().stop();
        let name = stop.as_ref().map_or(name.into(), |stop| format!("{name} ({})", stop.label()));
        let is_paused = stop.as_ref().is_some_and(|stop| stop.cause.reason == StopReason::Pause);
        let (text, reading) = match read_input(&mut editor, &session, printer, &name) {
            Ok((text, reading))
                if text.trim().is_empty()
                    && stop.is_some()
                    && let Some(step) = last_step.take() =>
            {
                (step, reading)
            }
            Ok((text, _)) if text.trim().is_empty() => continue,
            Ok(entered) => entered,
            Err(ReadlineError::Interrupted) if is_paused => (":kill".into(), Reading::Typed),
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(Left::EndOfInput),
            Err(ReadlineError::Io(cause)) if cause.kind() == std::io::ErrorKind::InvalidData => {
                printer.report(&Report::error("that was not UTF-8 text, so the line was dropped"));
                continue;
            }
            Err(cause) => return Err(cannot_read(cause).into()),
        };
        history.add(&mut editor, &text);
        last_step = STEPS.contains(&text.trim()).then(|| text.clone());
        if let Some(word) = words.iter().find(|word| **word == text.trim()) {
            return Ok(Left::Word(word));
        }
        printer.measure();
        if let Some(lesson) = text.trim().strip_prefix("learn ").and_then(|wanted| learn::find(wanted.trim())) {
            let options = Options::default().interrupt(session.borrow().interrupt_flag());
            teach::learn::give(lesson, options, "learn", printer)?;
            continue;
        }
        match pausing(true, || catch_panic(|| session.borrow_mut().enter(&text, reading, printer))) {
            Ok(tally) if tally.stopped == Some(Status::Quit) => return Ok(Left::Quit),
            Ok(_) => {}
            Err(panic) => printer.report(&panic),
        }
    }
}

fn editor<'a, 'b>(session: &'a RefCell<&'b mut Session>, colour: bool) -> rustyline::Result<Editor<'a, 'b>> {
    let config = Config::builder()
        .max_history_size(history::MAX_ENTRIES)?
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .color_mode(if colour { ColorMode::Forced } else { ColorMode::Disabled })
        .build();
    let mut editor = Editor::with_config(config)?;
    let helper = Helper::new(session, colour);
    editor.bind_sequence(KeyEvent::from('}'), EventHandler::Conditional(Box::new(helper.close_brace.clone())));
    editor.set_helper(Some(helper));
    editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
    Ok(editor)
}

/// Reads lines until they make whole inputs. A paste arrives as one "line" with newlines in it.
fn read_input(
    editor: &mut Editor<'_, '_>,
    session: &RefCell<&mut Session>,
    printer: &mut Printer,
    name: &str,
) -> rustyline::Result<(String, Reading)> {
    let (first, further) = (format!("{name}> "), format!("{:>1$}> ", "...", name.chars().count()));
    let (mut draft, mut blank_lines, mut reading) = (Draft::default(), 0, Reading::Typed);
    loop {
        let is_first_line = draft.text.is_empty();
        let prompt = if is_first_line { &first } else { &further };
        let line = match editor.readline_with_initial(prompt, (&draft.indentation(), "")) {
            Err(ReadlineError::Eof) if !is_first_line => return Ok((draft.text, reading)),
            line => line?.replace("\r\n", "\n").replace('\r', "\n"),
        };
        let is_paste = line.trim().contains('\n');
        reading = if is_paste { Reading::Paste } else { reading };
        blank_lines = if line.trim().is_empty() { blank_lines + 1 } else { 0 };
        draft.add(&line);
        if !(draft.is_due_for_parsing() || is_paste || blank_lines == BLANK_LINES_TO_RUN) {
            continue;
        }
        let text = &draft.text;
        match session.borrow_mut().wanting(text) {
            Wanting::Interrupted => return Err(ReadlineError::Interrupted),
            Wanting::Nothing => return Ok((draft.text, reading)),
            Wanting::Ending if is_paste && is_first_line => return Ok((draft.text, reading)),
            _ if blank_lines == BLANK_LINES_TO_RUN => return Ok((text.trim_end().into(), reading)),
            _ if is_paste || blank_lines > 0 => {
                let keys = if is_paste { "two empty lines run" } else { "another empty line runs" };
                printer.remark(&format!("the input is unfinished: {keys} it as it is; Ctrl-C drops it"));
            }
            // A line that opens a body plainly waits for it. After any other, the wait may be a surprise.
            _ if is_first_line && !text.contains('{') && !text.starts_with(['@', '-', '+', '#']) => {
                printer.remark("the input is unfinished: type the rest, or Ctrl-C drops it");
            }
            _ => {}
        }
    }
}
