//! The prompt, through a real pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};

use super::Folder;

const PATIENCE_MS: u64 = 60_000;

pub struct Terminal(pub PtySession);

impl Terminal {
    pub fn open(home: &Folder, arguments: &[&str]) -> Self {
        let mut terminal = Self::start(home, arguments);
        terminal.sees("objcrt> ");
        terminal
    }

    pub fn start(home: &Folder, arguments: &[&str]) -> Self {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_objcrt"));
        command.args(arguments).current_dir(home.0.path()).env("TERM", "xterm").env("NO_COLOR", "1");
        command.env("HOME", home.0.path()).env_remove("XDG_STATE_HOME");
        Self(spawn_command(command, Some(PATIENCE_MS)).unwrap())
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).and_then(|_| self.0.flush()).unwrap();
        self
    }

    pub fn pastes(&mut self, text: &str) -> &mut Self {
        self.types(&format!("\x1b[200~{text}\x1b[201~\r"))
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.0.exp_string(text).unwrap();
        self
    }

    /// Sees `text`, and then waits until keys are being read again.
    #[track_caller]
    pub fn answers(&mut self, text: &str) -> &mut Self {
        self.sees(text).sees("objcrt> ")
    }

    /// Sees `text`, and then the prompt of a stop.
    #[track_caller]
    pub fn stops(&mut self, text: &str) -> &mut Self {
        self.sees(text).sees("objcrt (").sees(")> ")
    }

    pub fn leaves(&mut self) {
        self.types("\x04").0.exp_eof().unwrap();
    }
}

#[test]
fn an_input_goes_on_until_it_is_complete() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &[]);
    terminal.types("class User {\r").sees("   ...>     ").types("- (int)age { return 6 * 7; }\r").sees("...> ");
    terminal.types("}\rpo [User new].age\r").answers("42");
    terminal.types("nope\r").answers("^^^^").types("if (1 +\r\r\r").answers("error").leaves();
}

#[test]
fn a_paste_is_parsed_whole_and_undone_whole() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &["-i", "-e", "int n = 100;"]);
    terminal
        .pastes("n++;\rn +* ;\rn = ) ;")
        .sees("<input 1>:2")
        .sees("<input 1>:3")
        .answers("none of this text was run");
    terminal.pastes("n++;\r\tn++;\rpo n").answers("102");
    terminal.types("undo\r").answers("undid a paste of 3 inputs").types("po n + 5\r").answers("105");
    terminal.pastes("int f(void) {\r  return 7 * 11;").answers("added a missing `}`").types("f()\r").answers("77");
    terminal.pastes("printf(\"%d\",\r  1").sees("the input is unfinished").sees("...> ");
    terminal.types("\x03").sees("objcrt> ").leaves();
}

#[test]
fn a_rejected_statement_that_uses_a_variable_ends_its_paste() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &[]);
    terminal.pastes("int n = 100;\rn += missing;\rn++;").answers("the rest of this paste was not run");
    terminal.types("po n * 2\r").answers("200").leaves();
}

#[test]
fn ctrl_c_twice_drops_the_running_input_and_keeps_the_session() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &["-i", "-e", "int n = 100;"]);
    for endless in ["{ printf(\"%d\\n\", ++n); for (;;); }\r", "int main() { printf(\"%d\\n\", ++n); for (;;); }\r"] {
        terminal.types(endless).sees("101").types("\x03").stops("Paused in").types("\x03").answers("dropped");
        terminal.types("po n + 5\r").answers("105");
    }
    terminal.leaves();
}

#[test]
fn ctrl_c_ends_a_library_call_that_comes_to_no_statement() {
    let home = Folder::with(&[]);
    let timer =
        "[NSTimer scheduledTimerWithTimeInterval:1 target:@1 selector:@selector(isEqual:) userInfo:nil repeats:YES];";
    let run = "[NSRunLoop.currentRunLoop runUntilDate:[NSDate dateWithTimeIntervalSinceNow:1e8]]";
    let mut terminal = Terminal::open(&home, &["-i", "-e", "int n = 100;"]);
    terminal.types(&format!("{{ {timer} (void)(printf(\"%d\\n\", ++n), {run}); }}\r"));
    terminal.sees("101").types("\x03").answers("the input was undone").types("po n + 5\r").answers("105").leaves();
}

#[test]
fn tab_completes_from_the_live_runtime() {
    let home = Folder::with(&[]);
    let set_up = "class User { - (int)answerEverything { return 42; } }\nid someone = [User new];";
    Terminal::open(&home, &["-i", "-e", set_up]).types("po [some\t ans\t]\r").answers("42").leaves();
}

#[test]
fn two_prompts_keep_each_others_history() {
    let home = Folder::with(&[]);
    let (mut first, mut second) = (Terminal::open(&home, &[]), Terminal::open(&home, &[]));
    first.types("po 111 * 2\r").answers("222");
    second.types("po 111 * 3\r").answers("333").leaves();
    first.types("po 111 * 4\r").answers("444").leaves();
    let mut third = Terminal::open(&home, &[]);
    third.types("\x1b[A\x1b[A\r").answers("333").types("\x12* 2\r").answers("222").leaves();
}

#[test]
fn a_home_that_cannot_be_written_costs_only_the_history() {
    let home = Folder::with(&[(".local", "a file where the folder would be")]);
    Terminal::open(&home, &[]).types("po 111 * 2\r").answers("222").leaves();
}

#[test]
fn messy_pastes_survive_a_change_of_profile_and_a_save() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &[]);
    terminal.pastes("1  int n =\r2      6;").answers("skipped line numbers");
    terminal.pastes("> int twice(int x) {\r> return 2 * x;").answers("added a missing `}`");
    terminal.types("profile 680-x86_64\r").answers("was replayed").types("po twice(n) * 100\r").answers("1200");
    terminal.types("save messy\r").answers("saved").leaves();
    let saved = std::fs::read_to_string(home.0.path().join("messy.objcrt")).unwrap();
    assert!(saved.ends_with("return 2 * x;\n}\npo twice(n) * 100\n//> 1200\n"), "{saved}");
}

#[test]
fn an_interrupted_main_goes_with_its_paste() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &[]);
    terminal.pastes("int main() { NSLog(@\"%d\", 11 * 11); while (1) {} }\rputs(\"after\");").sees("121");
    terminal.types("\x03").stops("Paused in main").types("kill\r").answers("dropped");
    terminal.types("po 12 * 12\r").answers("144").types("save kept\r").answers("saved").leaves();
}

#[test]
fn a_property_that_self_lacks_is_traced_to_its_class() {
    let home = Folder::with(&[]);
    let mut terminal =
        Terminal::open(&home, &["-i", "-e", "class Screen { @property int taps; }", "-e", "class Model"]);
    terminal.types("self.taps\r").answers("`in Screen` makes `self` one of those").leaves();
}

#[test]
fn a_guess_is_answered_and_never_waited_on_in_silence() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &["-i", "-e", "class Dog"]);
    terminal.types("class Pup < Dog\r").answers("`class Pup : Dog`");
    terminal.types("category Dog (Tag)\r").sees("the input is unfinished").sees("...> ");
    terminal.types("{ - (int)tag { return 6 * 7; } }\rsend [Dog new] tag\r").answers("42").leaves();
}

const COUNTER: &str = "\
#import <Foundation/Foundation.h>
int twice(int n) {
    int doubled = n * 2;
    return doubled;
}
int main(void) {
    int total = twice(21);
    printf(\"total %d\\n\", total);
}
";

#[test]
fn the_prompt_says_where_it_is_stopped_and_enter_repeats_a_step() {
    let home = Folder::with(&[("main.m", COUNTER)]);
    let mut terminal = Terminal::start(&home, &["--stop", "main.m"]);
    terminal.sees("Stopped in main at main.m:7").sees("objcrt (main:7)> ").types("s\r").sees("objcrt (twice:3)> ");
    terminal.types("\r").sees("objcrt (twice:4)> ").types("p doub\t\r").stops("= 42");
    terminal.types("back\r").sees("objcrt (twice:3)> ").types("n = 50\r").sees("objcrt (twice:3)> ");
    terminal.types("c\r").answers("total 100").types("save stepped\r").answers("saved").leaves();
    let saved = std::fs::read_to_string(home.0.path().join("stepped.objcrt")).unwrap();
    assert!(
        saved.contains("\nback\n//> Stopped in twice at main.m:3\n") && saved.ends_with("c\n//> total 100\n"),
        "{saved}"
    );
}

#[test]
fn a_paused_input_goes_on_from_where_it_was() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &["-i", "-e", "static int done; static long turns;"]);
    terminal.types("{ printf(\"%d\\n\", 7 * 11); while (!done) turns++; printf(\"%d\\n\", done * 3); }\r").sees("77");
    terminal.types("\x03").stops("`continue` goes on").types("done = 41\r").sees(")> ");
    terminal
        .types("continue\r")
        .answers("123")
        .types("undo\r")
        .stops("undid")
        .types("kill\r")
        .answers("dropped")
        .leaves();
}

#[test]
fn the_rest_of_a_paste_waits_for_its_stopped_input() {
    let home = Folder::with(&[]);
    let mut terminal = Terminal::open(&home, &["-i", "-e", "int twice(int n) { return n * 2; }", "-e", "b twice"]);
    terminal
        .pastes("int n = 5;\rint m = twice(100);\rprintf(\"%d\\n\", n + m);")
        .stops("Stopped at breakpoint 1 in twice");
    terminal.types("c\r").answers("205").leaves();
}
