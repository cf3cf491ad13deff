//! `-D` and `-U`: what is defined before any text is read. The last flag for a name wins.

use std::fmt;

use indexmap::IndexMap;

/// Each name with what follows it in its `#define`, or `None` after `-U`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MacroFlags(IndexMap<String, Option<String>>);

impl MacroFlags {
    /// Takes `NAME`, which means `NAME=1`, or `NAME=VALUE`, or `NAME(PARAMETERS)=VALUE`.
    pub fn define(&mut self, argument: &str) -> Result<(), String> {
        let (head, value) = argument.split_once('=').unwrap_or((argument, "1"));
        let (name, parameters) = head.split_at(head.find('(').unwrap_or(head.len()));
        let definition = format!("{} {value}", parameters.replace(' ', ""));
        let is_one_line = !argument.contains(['\n', '\r', '\0']);
        if !(is_name(name) && is_one_line && (parameters.is_empty() || parameters.ends_with(')'))) {
            return Err(format!("-D takes NAME or NAME=VALUE on one line, not `{argument}`"));
        }
        crate::syntax::check_macro(&definition).map_err(|why| format!("-D {argument}: {why}"))?;
        self.0.insert(name.into(), Some(definition));
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) -> Result<(), String> {
        if !is_name(name) {
            return Err(format!("-U takes the name of a macro, not `{name}`"));
        }
        self.0.insert(name.into(), None);
        Ok(())
    }

    /// `None` if no flag names it.
    pub(super) fn get(&self, name: &str) -> Option<Option<&str>> {
        self.0.get(name).map(Option::as_deref)
    }

    /// These flags, and those of `others` for any further names.
    pub(super) fn or(&self, others: &Self) -> Self {
        Self(others.0.iter().chain(&self.0).map(|(name, definition)| (name.clone(), definition.clone())).collect())
    }
}

/// As on a flags line, each after a space.
impl fmt::Display for MacroFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, definition)| {
            let Some(definition) = definition else { return write!(f, " -U {name}") };
            let (parameters, value) = definition.split_once(' ').unwrap_or_default();
            let quoted = |text: &str| shlex::try_quote(text).map(String::from).map_err(|_| fmt::Error);
            write!(f, " -D {}={}", quoted(&format!("{name}{parameters}"))?, quoted(value)?)
        })
    }
}

fn is_name(text: &str) -> bool {
    let is_letter = |letter: char| letter == '_' || letter == '$';
    text.starts_with(|first| is_letter(first) || unicode_ident::is_xid_start(first))
        && text.chars().all(|letter| is_letter(letter) || unicode_ident::is_xid_continue(letter))
}
