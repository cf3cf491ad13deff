//! Tests of reading alone, against a stand-in for the session.

mod grammar;
mod limits;
mod preprocessing;
mod reading;

use std::path::{Path, PathBuf};

use super::ast::{InputKind, Item};
use super::reader::Parsed;
use super::*;
use crate::library::macros;
use crate::runtime::Profile;
use crate::watchdog::Bulky;

/// Knows the library's usual types by their look, and has two headers.
struct StandIn;

impl Environment for StandIn {
    fn is_type(&self, name: &str) -> bool {
        const TYPES: &str = "id Class SEL BOOL bool instancetype IMP Method Ivar Protocol va_list NSInteger NSUInteger \
            NSRange CGFloat CFTypeRef u_int";
        self.is_class(name) || name.ends_with("_t") || TYPES.split(' ').any(|known| known == name)
    }

    fn is_class(&self, name: &str) -> bool {
        matches!(name, "NSObject" | "NSString" | "NSArray" | "NSDictionary" | "NSMutableArray" | "NSMutableString")
    }

    fn is_variable(&self, name: &str) -> bool {
        name == "global"
    }

    fn is_command(&self, word: &str) -> bool {
        matches!(
            word,
            "isa" | "cache" | "assoc" | "dealloc" | "p" | "po" | "x" | "expect" | "in" | "wait" | "class" | "category"
        )
    }

    fn is_arc(&self) -> bool {
        true
    }

    fn system_macro(&self, name: &str) -> Option<&str> {
        macros::definition(name, Profile::DEFAULT)
    }

    fn header(&self, name: &str, _: &str) -> Result<Option<(String, String)>, Diagnostic> {
        let text = match name {
            "Point.h" => "#define ORIGIN 0\ntypedef int Coordinate;\n@class Point;\n",
            "Loop.h" => "#include \"Loop.h\"\n#include \"Loop.h\"\n",
            _ => return Ok(None),
        };
        Ok(Some((name.into(), text.into())))
    }
}

fn with_reader<T>(text: &str, read: impl FnOnce(&mut Reader<'_>, Span) -> T) -> T {
    let (mut sources, mut macros) = (SourceMap::default(), Macros::default());
    let span = sources.add("test", text).unwrap();
    read(&mut Reader { sources: &mut sources, macros: &mut macros, environment: &StandIn }, span)
}

fn file(text: &str) -> Parsed<Bulky<Item>> {
    with_reader(text, |reader, span| reader.translation_unit(span, None))
}

fn steps(text: &str) -> Vec<Step> {
    with_reader(text, |reader, span| {
        let mut script = Script::new(span);
        std::iter::from_fn(|| reader.next_step(&mut script)).collect()
    })
}

/// A word for each diagnostic and each input, with a command's operands spelled out.
fn outline(text: &str) -> String {
    let mut words = Vec::new();
    for step in steps(text) {
        words.extend(
            step.diagnostics.iter().map(|found| if found.kind == Kind::Note { "note" } else { "error" }.into()),
        );
        words.extend(step.inputs.iter().map(|input| match &input.kind {
            InputKind::Item(_) => "item".into(),
            InputKind::Statement(_) => "statement".into(),
            InputKind::Echo(_) => "echo".into(),
            InputKind::Command(command) => {
                let format = command.format.as_ref().map(|format| format!("/{format}")).unwrap_or_default();
                let operands: Vec<_> = command.operands.iter().map(|operand| &*operand.text).collect();
                format!("{}{format}({})", command.word.name, operands.join("|"))
            }
        }));
    }
    words.join(" ")
}

/// Each program and paste, with its text, in a fixed order.
fn conformance_cases() -> Vec<(PathBuf, String)> {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths = entries(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance")).flat_map(entries);
    let cases =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "m" || extension == "objcrt"));
    let mut cases: Vec<_> = cases.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect();
    cases.sort();
    cases
}

#[test]
fn a_whole_program_can_be_pasted() {
    // The scripts in `false-passes` are wrong on purpose.
    let is_sound = |path: &Path| !path.parent().is_some_and(|suite| suite.ends_with("false-passes"));
    let mut errors = Vec::new();
    for (path, text) in conformance_cases().into_iter().filter(|(path, _)| is_sound(path)) {
        let error = steps(&text).into_iter().flat_map(|step| step.diagnostics).find(|found| found.kind != Kind::Note);
        errors.extend(error.map(|error| format!("{}: {}", path.display(), error.message)));
    }
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn every_system_macro_is_well_formed() {
    for name in macros::names() {
        assert_eq!(outline(&format!("#ifndef {name}\n#error\n#endif")), "", "{name}");
    }
}
