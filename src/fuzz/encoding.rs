//! The readers of type encodings and property attributes: the runtime's, Foundation's, the compiler's and the views'.

use std::cell::RefCell;

use super::session::check_outcome;
use crate::compile::decode::{Encoded, Form};
use crate::report::Kind;
use crate::runtime::Profile;
use crate::{Options, Session, inspect};

/// Running code costs far more than reading an encoding, so the library gets one in this many.
const ENCODINGS_PER_PROBE: usize = 8;
/// Compiling the probe costs far more than calling it, so a session serves this many encodings.
const ENCODINGS_PER_SESSION: usize = 500;
/// Each has the compiler, key-value coding or a view read the encoding of `probed`'s method, ivar or property.
const USES: [&str; 8] = [
    "[probed value]",
    "trace --calls [probed value]",
    "[probed valueForKey:@\"value\"]",
    "[probed valueForKey:@\"field\"]",
    "[probed setValue:@1 forKey:@\"field\"]",
    "dump probed",
    "bytes probed",
    "p *probed",
];

thread_local! {
    /// The session, and how many encodings it has had.
    static PROBE: RefCell<Option<(Session, usize)>> = const { RefCell::new(None) };
}

/// Takes the text, up to any NUL, as a type, as a method's types and as a property's attributes.
pub fn encoding(input: &str) {
    let text = input.split('\0').next().unwrap_or_default();
    let (first, list) = (Encoded::first(text), Encoded::list(text).filter(|types| !types.is_empty()));
    if let Some((first, rest)) = &first {
        assert_eq!([first.qualifiers, first.text, *rest].concat(), text, "a type and the rest are not the text");
        check_layout(first);
    }
    let decoded = inspect::decode(text, usize::MAX);
    assert!(text.starts_with('T') || decoded.is_some() == list.is_some(), "`decode` disagrees with the reader");
    inspect::decode(&format!("T{text}"), usize::MAX);
    if text.len() < 4 || text.bytes().map(usize::from).sum::<usize>().is_multiple_of(ENCODINGS_PER_PROBE) {
        probe(text, first.is_some(), list.is_some());
    }
}

fn probe(text: &str, is_type: bool, is_list: bool) {
    // A probe that panics leaves no session behind.
    let (mut session, count) = PROBE.take().filter(|(_, count)| *count < ENCODINGS_PER_SESSION).unwrap_or_else(start);
    let escaped: String = text.bytes().map(|byte| format!("\\{byte:03o}")).collect();
    let call = format!("probe(\"Probed{count}\", \"{escaped}\", {}, {});", u8::from(is_type), u8::from(is_list));
    for outcome in session.run(&call) {
        assert!(outcome.errors().all(|error| error.kind == Kind::Limit), "{}", outcome.diagnostics()[0]);
    }
    if is_type {
        session.run(USES[text.len() % USES.len()]).iter().for_each(check_outcome);
    }
    PROBE.set(Some((session, count + 1)));
}

fn start() -> (Session, usize) {
    let mut session = Session::new(Options::default()).unwrap();
    for outcome in session.run(include_str!("encoding.objcrt")) {
        assert!(outcome.succeeded(), "{:?}", outcome.diagnostics());
    }
    (session, 0)
}

/// Each type is as large and as aligned as what it holds.
fn check_layout(encoded: &Encoded<'_>) {
    let (size, alignment) = encoded.size_and_alignment(Profile::DEFAULT);
    if size == u64::MAX {
        return;
    }
    assert!(alignment.is_power_of_two() && size.is_multiple_of(alignment), "{size} bytes are aligned to {alignment}");
    match &encoded.form {
        Form::Pointer(target) => check_layout(target),
        Form::Array(count, element) => {
            check_layout(element);
            let (each, aligned) = element.size_and_alignment(Profile::DEFAULT);
            assert_eq!((u128::from(size), alignment), (u128::from(each) * u128::from(*count), aligned));
        }
        Form::Record { fields, .. } => {
            for (_, field) in fields {
                check_layout(field);
                let (own_size, own_alignment) = field.size_and_alignment(Profile::DEFAULT);
                assert!(own_size <= size && own_alignment <= alignment, "a field does not fit in its record");
            }
        }
        _ => {}
    }
}
