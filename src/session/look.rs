//! What a front end may ask for its own use. None of it is an input: it is not numbered, journalled or saved.

use super::state::{Recorder, Stop};
use super::{Outcome, Report, Session, Source, commands};
use crate::syntax::ast::{Input, InputKind};

impl Session {
    /// Draws the view that `text` asks for. Anything that might change the runtime is refused.
    #[doc(hidden)]
    pub fn look(&mut self, text: &str) -> Outcome {
        let mut silence = ();
        let mut recorder = Recorder::new(text, &mut silence);
        let result = self.look_into(text, &mut recorder);
        self.conclude(result, &mut recorder);
        recorder.outcome
    }

    /// The words that start a command, for an editor to colour.
    #[doc(hidden)]
    pub fn command_words() -> Vec<&'static str> {
        commands::table::rows().map(|row| row.word).collect()
    }

    /// The numbers of the breakpoints and watchpoints that are set.
    #[doc(hidden)]
    pub fn breakpoint_numbers(&self) -> Vec<u32> {
        self.journal.breakpoints.iter().map(|breakpoint| breakpoint.number).collect()
    }

    fn look_into(&mut self, text: &str, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        // The colon makes it a command even where a variable has its name.
        let whole = self.add_source(&Source::new("<view>", format!(":{text}")))?;
        let steps = self.state.engine.read_ahead(whole);
        match steps.first().map(|step| &step.inputs[..]) {
            Some([Input { kind: InputKind::Command(command), .. }])
                if commands::only_looks(&mut self.state, command) =>
            {
                recorder.outcome.view = Some(commands::view_of(&mut self.state, command, recorder)?);
                Ok(())
            }
            _ => Err(Box::new(Report::error(format!("`{text}` is not a view that only looks"))).into()),
        }
    }
}
