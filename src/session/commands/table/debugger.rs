//! The rows of the command table that stop, look around and move.
//!
//! These words are told from code by `syntax::script::debugger`, which also knows LLDB's short spellings.

use super::Completion::{Names, Words, WordsOrNames};
use super::Function::{Looks, OnDebugger, OnRuntime};
use super::{DEFAULTS, Row};
use crate::session::Session;
use crate::session::debug::{EventKind, frame_variables, set_breakpoint, set_watchpoint, start_or_refuse};

/// A class to stop in, and then `$inputs`.
macro_rules! example {
    ($inputs:literal) => {
        concat!(
            "class Dog {\n  @property int age;\n  - (void)grow:(int)years {\n    int later = _age + years;\n    \
             _age = later;\n  }\n}\nd = [Dog new]\n",
            $inputs
        )
    };
}

const MOVE: Row = Row { completion: |_| Words(&[]), function: OnRuntime(start_or_refuse), ..DEFAULTS };

pub const DEBUGGER: &[Row] = &[
    Row {
        word: "breakpoint",
        usage: "b WHERE [if CONDITION] | b on EVENT [X] [if CONDITION]",
        help: "Stops at WHERE: -[Dog grow:], a glob, a selector, a function or FILE:LINE. EVENT is dealloc, retain, \
               release, weak, assoc, cache, initialize, forward, throw or send, and X is an object or a class. \
               `tbreak` stops only once.",
        example: example!("b grow: if years > 1\n[d grow:2]\np years\ncontinue"),
        completion: |typed| match typed {
            [] => WordsOrNames(&["on", "list", "delete"]),
            [.., "on"] => Words(EventKind::WORDS),
            _ => Names,
        },
        function: OnRuntime(set_breakpoint),
        ..DEFAULTS
    },
    Row {
        word: "breakpoint",
        verbs: &["list", "delete"],
        usage: "breakpoint list | breakpoint delete [N...]",
        help: "Lists the breakpoints and watchpoints, or deletes those numbered, or all.",
        completion: |_| Words(&[]),
        function: OnDebugger(Session::manage_breakpoints),
        ..DEFAULTS
    },
    Row {
        word: "watchpoint",
        usage: "watchpoint set variable X [if CONDITION] | watchpoint set expression POINTER",
        help: "Stops when a variable, an ivar or other memory changes, and shows the old and new values and who wrote \
               them.",
        example: example!("watchpoint set variable d->_age\n[d grow:2]\ncontinue"),
        completion: |typed| match typed {
            [] => Words(&["set", "list", "delete"]),
            ["set"] => Words(&["variable", "expression"]),
            _ => Names,
        },
        function: OnRuntime(set_watchpoint),
        ..DEFAULTS
    },
    Row {
        word: "watchpoint",
        verbs: &["list", "delete"],
        usage: "watchpoint list | watchpoint delete [N...]",
        help: "Lists the breakpoints and watchpoints, or deletes those numbered, or all watchpoints.",
        completion: |_| Words(&[]),
        function: OnDebugger(Session::manage_breakpoints),
        ..DEFAULTS
    },
    Row {
        word: "step",
        usage: "step [--runtime|--instruction] [INPUT]",
        help: "Goes on to the next line, into any call. With INPUT, starts that and stops at its first line. --runtime \
               also stops at each of the runtime's own steps, and --instruction before each read, write and call. \
               Short: s, si.",
        example: example!("step [d grow:2]\nstep\nstep --runtime\ncontinue"),
        completion: |typed| if typed.is_empty() { WordsOrNames(&["--runtime", "--instruction"]) } else { Names },
        ..MOVE
    },
    Row {
        word: "next",
        usage: "next",
        help: "Goes on to the next line, over any call. Short: n.",
        example: example!("step [d grow:2]\nnext\np later\ncontinue"),
        ..MOVE
    },
    Row {
        word: "finish",
        usage: "finish",
        help: "Goes on until the selected frame returns, and shows its result.",
        example: example!("step [d grow:2]\nfinish"),
        ..MOVE
    },
    Row {
        word: "continue",
        usage: "continue",
        help: "Goes on to the next stop, or to the end of the input. Short: c.",
        example: example!("step [d grow:2]\ncontinue"),
        ..MOVE
    },
    Row {
        word: "back",
        usage: "back",
        help: "Undoes the last step. At a breakpoint or a fault, it goes to the statement before.",
        example: example!("step [d grow:2]\nnext\nback\ncontinue"),
        function: OnDebugger(Session::back),
        ..MOVE
    },
    Row {
        word: "reverse-continue",
        usage: "reverse-continue",
        help: "Goes back to where a breakpoint or a watchpoint was last reached, even one that was set since. After a \
               use after free, it goes to the release that freed the object. Short: rc.",
        example: example!("[d grow:2]\nwatchpoint set variable d->_age\nreverse-continue\ncontinue"),
        function: OnDebugger(Session::reverse_continue),
        ..MOVE
    },
    Row {
        word: "kill",
        usage: "kill",
        help: "Drops the stopped input, as if it had never been entered. The breakpoints stay.",
        example: example!("step [d grow:2]\nkill"),
        function: OnDebugger(Session::kill),
        ..MOVE
    },
    Row {
        word: "frame",
        verbs: &["variable"],
        usage: "frame variable [--all]",
        help: "Lists the selected frame's self, arguments, locals and captures, at a stop or after a fault. Short: v.",
        example: example!("step [d grow:2]\nframe variable\ncontinue"),
        function: Looks(|request, _| frame_variables(request)),
        ..MOVE
    },
    Row {
        word: "frame",
        usage: "frame select [N]",
        help: "Selects a frame by its number in `bt`, and shows its source. Short: f.",
        completion: |_| Words(&["variable", "select"]),
        function: OnDebugger(Session::select_frame),
        ..MOVE
    },
    Row {
        word: "up",
        usage: "up [N]",
        help: "Selects the caller's frame, so that expressions see its variables.",
        example: example!("step [d grow:2]\nup\ndown\ncontinue"),
        function: OnDebugger(Session::climb),
        ..MOVE
    },
    Row {
        word: "down",
        usage: "down [N]",
        help: "Selects the frame that the selected one has called.",
        example: example!("step [d grow:2]\nup\ndown\ncontinue"),
        function: OnDebugger(Session::climb),
        ..MOVE
    },
    Row {
        word: "thread",
        usage: "thread select N",
        help: "Selects a thread by its number in `threads`. Steps then move that thread alone, until `continue`.",
        completion: |_| Words(&["select"]),
        function: OnDebugger(Session::select_thread),
        ..MOVE
    },
];
