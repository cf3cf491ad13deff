//! An exercise at the terminal: the learner edits the starter code in place, and has it marked.

use std::ops::ControlFlow::{self, Continue};

use owo_colors::OwoColorize;
use rustyline::{Cmd, DefaultEditor, KeyCode, KeyEvent, Modifiers};

use super::keys::{self, Choice};
use super::show::{Leaving, Show};
use super::transcript::Transcript;
use crate::front_end::teach::{Exercise, Marking};
use crate::front_end::{Locale, Style};

const MARGIN: &str = "    ";
const EDIT: Choice = (' ', "edit", "编辑");
const HINT: Choice = ('h', "hint", "提示");
const SOLUTION: Choice = ('s', "solution", "答案");
const SKIP: Choice = ('n', "skip", "跳过");

pub fn verdict(passed: bool, locale: Locale, style: &Style) -> String {
    let (words, ink) = match passed {
        true => {
            (locale.pick("✓ Your code meets the goal.", "✓ 你的代码达到了目标。"), owo_colors::Style::new().green())
        }
        false => (locale.pick("✗ The goal is not met yet.", "✗ 还没有达到目标。"), owo_colors::Style::new().red()),
    };
    if style.colour { format!("{}\n", words.style(ink.bold())) } else { format!("{words}\n") }
}

impl Show<'_> {
    /// Ends once the goal is met, or the exercise is skipped. The live prompt is on the last attempt's runtime.
    pub fn set_exercise(&mut self, task: &[String], exercise: &Exercise) -> ControlFlow<Leaving> {
        let goal = self.listing(
            self.locale.pick("The goal, which runs after your code:", "目标，在你的代码之后运行："),
            &exercise.goal,
        );
        self.page(&(self.narrated(task) + &goal))?;
        self.page(&self.listing(self.locale.pick("Your code:", "你的代码："), &exercise.starter))?;
        let choices = [EDIT, HINT, SOLUTION, SKIP].into_iter().filter(|it| *it != HINT || !exercise.hint.is_empty());
        let (choices, status) = (choices.collect::<Vec<_>>(), self.locale.pick("exercise", "练习"));
        let (mut attempt, mut marking) = (exercise.starter.clone(), None::<Marking>);
        while keys::is_attended() && !marking.as_ref().is_some_and(|marking| marking.passed) {
            match self.choose(status, &choices, marking.as_mut().map(|marking| &mut marking.session))? {
                'h' => self.page(&self.narrated(&exercise.hint))?,
                's' => self.page(&self.listing(self.locale.pick("One solution:", "一种解法："), &exercise.solution))?,
                'n' => break,
                _ => {
                    let Some(edited) = self.edit(&attempt) else { continue };
                    attempt = edited;
                    marking = self.mark(exercise, &attempt)?;
                }
            }
        }
        Continue(())
    }

    fn listing(&self, heading: &str, code: &str) -> String {
        format!("{heading}\n{}\n", self.screen.code(code, MARGIN, MARGIN))
    }

    /// `None` if the learner gave the edit up.
    fn edit(&mut self, code: &str) -> Option<String> {
        self.screen.printer.remark(self.locale.pick(
            "Edit the code: the arrows move, Ctrl-D has it marked, and Ctrl-C gives up.",
            "编辑代码：方向键移动光标，Ctrl-D 提交批改，Ctrl-C 放弃。",
        ));
        let mut editor = DefaultEditor::new().ok()?;
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::NONE), Cmd::Newline);
        editor.bind_sequence(KeyEvent(KeyCode::Tab, Modifiers::NONE), Cmd::Insert(1, MARGIN.into()));
        editor.bind_sequence(KeyEvent::ctrl('D'), Cmd::AcceptLine);
        let edited = editor.readline_with_initial("", ("", code)).ok()?;
        self.screen.note_printed(&self.screen.code(&edited, "", ""));
        self.screen.unread = 0;
        Some(edited)
    }

    fn mark(&mut self, exercise: &Exercise, attempt: &str) -> ControlFlow<Leaving, Option<Marking>> {
        let style = self.screen.printer.style;
        let mut transcript = Transcript::new(style);
        let marking = exercise.mark(attempt, self.player.options(), &mut transcript);
        match &marking {
            Ok(marking) => marking.contradictions.iter().for_each(|error| transcript.error(error)),
            Err(error) => transcript.error(error),
        }
        let passed = marking.as_ref().is_ok_and(|marking| marking.passed);
        self.page(&format!("\n{}{}", transcript.finish(), verdict(passed, self.locale, &style)))?;
        Continue(marking.ok())
    }
}
