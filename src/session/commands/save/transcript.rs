//! The journal as the text of a script, before its output is recorded.

use std::path::{Component, Path};

use super::boundaries;
use super::comments::Comments;
use crate::files::paths::seen_from;
use crate::session::commands::files::path_of;
use crate::session::journal::{Action, Entry};
use crate::session::{Options, Session};
use crate::syntax::Span;
use crate::syntax::ast::{Input, InputKind};
use crate::vm::Plan;

impl Session {
    /// For a script in `folder`, which is a real path.
    pub(super) fn transcript(&self, kept: &[&Entry], folder: &Path) -> String {
        let spans = kept.iter().flat_map(|entry| entry.loaded_by.iter().copied().chain(span_of(entry)));
        let mut comments = Comments::around(&self.state.engine.sources, spans);
        let mut arc = kept.first().is_none_or(|first| first.arc);
        let mut script = self.flags_line(arc) + &self.build_flags_line(folder) + "\n";
        for (index, entry) in kept.iter().enumerate() {
            let boundary = [boundaries::opening_line(kept, index), boundaries::ending_line(kept, index)];
            script.extend(boundary.into_iter().flatten().flat_map(|line| [line, "\n"]));
            let Some(input) = self.input_of(entry, folder) else { continue };
            script.extend(entry.loaded_by.iter().copied().chain(span_of(entry)).map(|span| comments.above(span)));
            // A loaded file's flags line changes the mode with no input to show for it.
            if entry.arc != arc {
                script += if entry.arc { ":arc on\n" } else { ":arc off\n" };
            }
            arc = match input.trim_start_matches(':').split_whitespace().collect::<Vec<_>>()[..] {
                ["arc", mode] => mode == "on",
                _ => entry.arc,
            };
            script += &comments.without_false_markers(span_of(entry), &input);
            script.extend(span_of(entry).map(|span| comments.attached_to(span)));
            script.push('\n');
            script.extend(span_of(entry).map(|span| comments.closing(span)));
        }
        // A script that ends with `load` has its closing words after all that was loaded.
        script.extend(kept.iter().flat_map(|entry| entry.loaded_by.iter().rev()).map(|span| comments.closing(*span)));
        script.trim_end().to_owned() + "\n"
    }

    fn flags_line(&self, arc: bool) -> String {
        let (options, usual) = (&self.options, Options::default());
        let flags = [
            (!arc).then(|| " --no-arc".to_owned()),
            (options.max_call_depth != usual.max_call_depth)
                .then(|| format!(" --max-call-depth {}", options.max_call_depth)),
            (options.max_heap != usual.max_heap).then(|| format!(" --max-heap {}", options.max_heap)),
            match options.schedule {
                Some(Plan::Seed(seed @ 1..)) => Some(format!(" --schedule {seed}")),
                _ => None,
            },
            Some(options.macros.to_string()),
        ];
        format!("// objcrt: --profile {}{}", self.profile().name, flags.into_iter().flatten().collect::<String>())
    }

    fn input_of(&self, entry: &Entry, folder: &Path) -> Option<String> {
        match &entry.action {
            Action::Step { text, inputs, .. } => {
                Some(with_portable_picture(text, inputs).lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
            }
            Action::Program(files) => Some(files.iter().fold("load".into(), |line, file| {
                format!("{line} \"{}\"", seen_from(folder, &self.real_path_at(entry.moment, file.name.as_ref())))
            })),
            Action::Finish(_) => None,
        }
    }
}

/// A test draws in a folder of its own, so a picture that was given a way out of the folder keeps only its name.
fn with_portable_picture(text: &str, inputs: &[Input]) -> String {
    let [Input { kind: InputKind::Command(command), .. }] = inputs else { return text.into() };
    let file = command.operands.iter().skip_while(|operand| operand.text != "-o").nth(1);
    let Some(file) = file.filter(|_| &*command.word.name == "graph") else { return text.into() };
    let path = path_of(file);
    match path.file_name().filter(|_| path.is_absolute() || path.components().any(|part| part == Component::ParentDir))
    {
        Some(name) => text.replacen(&file.text, &format!("\"{}\"", name.display()), 1),
        None => text.into(),
    }
}

fn span_of(entry: &Entry) -> Option<Span> {
    if let Action::Step { span, .. } = entry.action { Some(span) } else { None }
}
