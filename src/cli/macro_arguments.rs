//! `-D` and `-U` on the command line. They are read by hand because their order matters, as it does to clang.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};

use crate::front_end::MacroFlags;

const DEFINE: &str = "define";
const UNDEFINE: &str = "undefine";

#[derive(Clone, Default)]
pub struct MacroArguments(pub MacroFlags);

impl Args for MacroArguments {
    fn augment_args(command: Command) -> Command {
        let flag = |id, letter| Arg::new(id).short(letter).global(true).action(ArgAction::Append);
        command
            .arg(flag(DEFINE, 'D').value_name("NAME[=VALUE]").help("Define a macro, as 1 if no value is given"))
            .arg(flag(UNDEFINE, 'U').value_name("NAME").help("Undefine a macro, such as DEBUG"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for MacroArguments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut arguments = Self::default();
        arguments.update_from_arg_matches(matches).map(|()| arguments)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        let given = |id: &'static str| {
            let values = matches.get_many::<String>(id).into_iter().flatten();
            matches.indices_of(id).into_iter().flatten().zip(values).map(move |(index, value)| (index, id, value))
        };
        let mut flags: Vec<_> = given(DEFINE).chain(given(UNDEFINE)).collect();
        flags.sort();
        flags
            .into_iter()
            .try_for_each(|(_, id, value)| if id == DEFINE { self.0.define(value) } else { self.0.undefine(value) })
            .map_err(|why| Error::raw(ErrorKind::ValueValidation, why))
    }
}
