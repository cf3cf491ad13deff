//! XCTest. Like Apple's, it is an Objective-C framework, which is compiled and linked with a program that imports it.
//!
//! So a program that does not import it pays nothing. The entries here are only how the framework speaks to its runner.

use crate::library::entry::{Module, declare, function};
use crate::library::foundation::exception::thrown_from;
use crate::library::foundation::string;
use crate::runtime::{Flow, Id, Imp};
use crate::vm::{BacktraceFrame, Machine, Stream};

/// What diagnostics call the folder of the framework's files.
const FOLDER: &str = "XCTest.framework/";
/// The header that every other name under `XCTest/` stands for.
const UMBRELLA: (&str, &str) = ("XCTest.h", include_str!("framework/XCTest.h"));
const IMPLEMENTATION: (&str, &str) = ("XCTest.m", include_str!("framework/XCTest.m"));
const PARTS: [(&str, &str); 7] = [
    ("Assertions.h", include_str!("framework/Assertions.h")),
    ("Issues.m", include_str!("framework/Issues.m")),
    ("Expectations.m", include_str!("framework/Expectations.m")),
    ("Cases.m", include_str!("framework/Cases.m")),
    ("Measurements.m", include_str!("framework/Measurements.m")),
    ("Suites.m", include_str!("framework/Suites.m")),
    ("Runner.m", include_str!("framework/Runner.m")),
];
/// An assertion that fails in an endless loop must not fill the host's memory.
const MAX_EVENTS_OF_A_KIND: usize = 100;

pub const MODULES: &[&Module] = &[&Module {
    title: "XCTest's runner",
    entries: &[
        declare(
            "typedef enum : long { objcrt_TestFailure, objcrt_TestExpectedFailure, objcrt_TestSkip, \
             objcrt_TestCutShort } objcrt_TestEvent;",
            "",
        ),
        function!(
            "void objcrt_reportTestEvent(objcrt_TestEvent event, NSString *text, NSString *file, long line, \
             id exception)",
            "How `<XCTest/XCTest.h>` tells `objcrt test` what became of a case.",
            report,
        ),
        function!(
            "void objcrt_listTestCase(long classIndex, long caseIndex, NSString *name, IMP method)",
            "How it names a case, or with an index of -1 a class.",
            async |m, class: i64, index: i64, name: Id, method: Imp| {
                let name = string::text(m, name).await?;
                m.state::<Runner>().listed.push(Listed { class, index, name, method });
                Ok(())
            },
        ),
    ],
}];

/// What the framework has told its runner.
#[derive(Clone, Default)]
pub struct Runner {
    /// False in a program that runs its own suites, whose failures go to standard error.
    pub is_listening: bool,
    pub listed: Vec<Listed>,
    pub events: Vec<Event>,
}

#[derive(Clone)]
pub struct Listed {
    pub class: i64,
    pub index: i64,
    pub name: String,
    pub method: Imp,
}

#[derive(Clone)]
pub struct Event {
    pub kind: EventKind,
    pub text: String,
    /// The file and the line, if the framework knows them.
    pub place: Option<(String, usize)>,
    /// Where its exception was thrown, if it has one, and otherwise where it was reported.
    pub backtrace: Vec<BacktraceFrame>,
    pub has_exception: bool,
}

/// In the order of `objcrt_TestEvent`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Failure,
    ExpectedFailure,
    Skip,
    /// The framework is about to stop the case with an exception.
    CutShort,
}

fn file((name, text): (&str, &str)) -> (String, String) {
    ([FOLDER, name].concat(), text.into())
}

/// The path and the text of the framework's file that an import of `name` means, if it means one.
pub fn header(name: &str) -> Option<(String, String)> {
    let name = name.strip_prefix("XCTest/")?;
    Some(file(PARTS.into_iter().find(|(own, _)| *own == name).unwrap_or(UMBRELLA)))
}

/// The path and the text of the framework's one translation unit.
pub fn implementation() -> (String, String) {
    file(IMPLEMENTATION)
}

pub fn is_own_file(path: &str) -> bool {
    path.starts_with(FOLDER)
}

async fn report(m: &mut Machine<'_>, kind: i64, text: Id, file: Id, line: i64, exception: Id) -> Flow<()> {
    let kinds = [EventKind::Failure, EventKind::ExpectedFailure, EventKind::Skip, EventKind::CutShort];
    let kind = kinds.get(kind as usize).copied().unwrap_or(EventKind::Failure);
    let (text, file) = (string::text(m, text).await?, string::text(m, file).await?);
    let place = (!file.is_empty()).then_some((file, line as usize));
    if !m.state::<Runner>().is_listening {
        let place = place.map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
        if kind == EventKind::Failure {
            m.write(Stream::Err, format!("{place}error: {text}\n"));
        }
        return Ok(());
    }
    let backtrace = match thrown_from(m, exception) {
        Some(frames) => frames.to_vec(),
        None => m.call_stack().await?,
    };
    let events = &mut m.state::<Runner>().events;
    if events.iter().filter(|event| event.kind == kind).count() < MAX_EVENTS_OF_A_KIND {
        events.push(Event { kind, text, place, backtrace, has_exception: !exception.is_nil() });
    }
    Ok(())
}
