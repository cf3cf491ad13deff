//! The rows of the command table that run, check and keep.

use super::Completion::{
    HelpTopics, Input, KeysOf, Lessons, Names, Profiles, SelectorsOf, ViewsOrOff, Words, WordsOrNames,
};
use super::Function::{OnRuntime, OnSession};
use super::{DEFAULTS, Row};
use crate::session::Session;
use crate::session::commands::{arc, associate, choose_class, evaluate, learn, quit, send};
use crate::session::explore::choose_schedule;

pub const ACTIONS: &[Row] = &[
    Row {
        word: "send",
        usage: "send OBJ SELECTOR | send OBJ KEYWORD:VALUE...",
        help: "Sends a message to an object or a class, exactly as brackets do, and prints the result. Where the \
               method takes an object, \"text\" and 42 stand for @\"text\" and @42.",
        example: "send u setName:\"Ann\"\nsend u name",
        completion: |typed| if typed.len() == 1 { SelectorsOf(0) } else { Names },
        function: OnRuntime(send::send),
        ..DEFAULTS
    },
    Row {
        word: "assoc",
        verbs: &["set", "get", "remove"],
        usage: "assoc set OBJ KEY VALUE [POLICY] | assoc get OBJ KEY | assoc remove OBJ [KEY]",
        help: "Short for objc_setAssociatedObject and its kin. A bare KEY is the selector of that name; &var and \
               (EXPR) are keys too. POLICY is assign, retain (the default) or strong, or copy, the last two with an optional \
               atomic.",
        example: "assoc set u badge @\"gold\" copy\nassoc get u badge\nassoc remove u badge",
        completion: |typed| match typed {
            [_, _] => KeysOf(1),
            ["set", _, _, _] => Words(&["assign", "retain", "strong", "copy"]),
            ["set", _, _, _, _] => Words(&["atomic"]),
            _ => Names,
        },
        function: OnRuntime(associate::run),
    },
    Row {
        word: "po",
        usage: "po EXPR",
        help: "Prints an object's description. Unlike a view, it really sends -description, and so fills a cache.",
        example: "po @[@1, @\"two\"]",
        function: OnRuntime(evaluate::po),
        ..DEFAULTS
    },
    Row {
        word: "expect",
        usage: "expect EXPR",
        help: "Fails unless EXPR is true, and then shows both sides of a comparison, and any message: \
               expect n == 2, \"why\". It also checks the runtime itself: \
               expect [not] freed X, expect [not] alive X, expect [not] cached X SEL, expect [no] leaks.",
        example: "u.name = @\"Ann\"\nexpect u.name.length == 3\nexpect cached u name",
        completion: |typed| match typed {
            [] | ["not"] => WordsOrNames(&["freed", "alive", "cached", "not", "no"]),
            ["no"] => Words(&["leaks"]),
            [.., "cached", _] => SelectorsOf(typed.len() - 1),
            _ => Names,
        },
        function: OnRuntime(evaluate::expect),
        ..DEFAULTS
    },
    Row {
        word: "wait",
        usage: "wait [SECONDS|--drop]",
        help: "Runs the main run loop for that much simulated time, or until it is idle. `--drop` forgets its work.",
        example: "dispatch_async(dispatch_get_main_queue(), ^{ NSLog(@\"later\"); });\nwait 1",
        function: OnRuntime(evaluate::wait),
        ..DEFAULTS
    },
    Row {
        word: "arc",
        usage: "arc [on|off]",
        help: "Turns automatic reference counting on or off for the code that follows. Earlier code keeps its mode.",
        example: "arc off\no = [[NSObject new] retain]\n[o retainCount]",
        completion: |_| Words(&["on", "off"]),
        function: OnRuntime(arc),
        ..DEFAULTS
    },
    Row {
        word: "in",
        usage: "in CLASS",
        help: "Chooses the class that bare methods and @property lines join. Otherwise they join the class defined \
               last.",
        example: "in User\n- (int)answer { return 42; }\n[u answer]",
        function: OnRuntime(choose_class),
        ..DEFAULTS
    },
    Row {
        word: "watch",
        usage: "watch [VIEW|EXPR|off]",
        help: "Draws a view or a value again after each input, with * beside the lines that changed. Alone, it lists what is \
               watched.",
        example: "watch cache u\n[u name]\nwatch off",
        completion: |typed| if typed.is_empty() { ViewsOrOff } else { Input },
        function: OnSession(Session::watch),
        ..DEFAULTS
    },
    Row {
        word: "compare",
        usage: "compare INPUT",
        help: "Replays the session under every profile, and shows what INPUT gives in each. Changes nothing.",
        example: "compare @encode(BOOL)",
        completion: |_| Input,
        function: OnSession(Session::compare),
        ..DEFAULTS
    },
    Row {
        word: "explore",
        usage: "explore [--runs N] [--all] INPUT",
        help: "Runs INPUT under 200 schedules of its threads, and lists each distinct outcome and race with a seed \
               that replays it. It fails unless there is one outcome, with no race or fault. Changes nothing.",
        example: "explore --runs 20 dispatch_apply(2, dispatch_get_global_queue(0, 0), ^(size_t i) { puts(\"hi\"); });",
        completion: |_| Input,
        function: OnSession(Session::explore),
        ..DEFAULTS
    },
    Row {
        word: "schedule",
        usage: "schedule SEED",
        help: "Has threads take turns by that seed from now on, so the next input runs as it did in `explore`. Seed 0 \
               is the default schedule.",
        example: "schedule 7",
        completion: |_| Words(&[]),
        function: OnRuntime(choose_schedule),
        ..DEFAULTS
    },
    Row {
        word: "profile",
        usage: "profile [NAME]",
        help: "Replays the session under another objc4 release or architecture: 951-arm64, 951-x86_64 or 680-x86_64.",
        example: "profile 680-x86_64\nprofile",
        completion: |_| Profiles,
        function: OnSession(Session::choose_profile),
        ..DEFAULTS
    },
    Row {
        word: "undo",
        usage: "undo",
        help: "Takes back the last input whole, even a dealloc or a swizzle. A paste is one input. Views are passed \
               over.",
        example: "dealloc u\nundo\nu",
        function: OnSession(Session::undo),
        ..DEFAULTS
    },
    Row {
        word: "reset",
        usage: "reset",
        help: "Starts again with an empty runtime. It can be undone.",
        example: "n = 1\nreset\nvars",
        function: OnSession(Session::reset),
        ..DEFAULTS
    },
    Row {
        word: "load",
        usage: "load FILE...",
        help: "Runs a .objcrt script, the fences of a .md post, or .m files as one program, in this session. A \
               folder stands for the .m and .c files under it, and FILE may be a glob, such as Sources/**/*.m.",
        example: "n = 1\nsave --force demo.objcrt\nreset\nload demo.objcrt\nn",
        function: OnSession(Session::load),
        ..DEFAULTS
    },
    Row {
        word: "reload",
        usage: "reload",
        help: "Starts afresh from the files as they are now, and replays the session without its output. If a file no \
               longer runs, nothing changes.",
        example: "n = 1\nreload\nn",
        completion: |_| Words(&[]),
        function: OnSession(Session::reload),
        ..DEFAULTS
    },
    Row {
        word: "save",
        usage: "save [--force] FILE",
        help: "Writes the session as a .objcrt test, with its profile and its output, under the --out folder. Inputs \
               that were rejected or undone are left out. Only --force replaces a file.",
        example: "po @\"kept\"\nsave --force demo.objcrt",
        function: OnSession(Session::save),
        ..DEFAULTS
    },
    Row {
        word: "help",
        usage: "help [TOPIC]",
        help: "Explains a command, an idea, or a function, class or type of the library.",
        example: "help object_getClass",
        completion: |_| HelpTopics,
        function: OnSession(Session::help),
        ..DEFAULTS
    },
    Row {
        word: "learn",
        usage: "learn [LESSON]",
        help: "Lists the lessons or, at the prompt, gives one. A lesson has a session of its own, so yours is kept.",
        example: "learn",
        completion: |_| Lessons,
        function: OnSession(learn::learn),
        ..DEFAULTS
    },
    Row {
        word: "quit",
        usage: "quit",
        help: "Leaves the prompt, or ends a script. So do exit and Ctrl-D.",
        example: "quit",
        function: OnSession(quit),
        ..DEFAULTS
    },
    Row {
        word: "exit",
        usage: "exit",
        help: "The same as quit.",
        example: "exit",
        function: OnSession(quit),
        ..DEFAULTS
    },
];
