//! Checks a `.m` file against the files beside it.
//!
//! `NAME.out` is its standard output, byte for byte, unless there is a `NAME.PROFILE.out`. `NAME.err` is text that
//! its error must contain. Without one it must succeed.

use std::path::{Path, PathBuf};

use super::case::Case;
use super::verdict::{Blessing, Failure, FailureKind, Verdict};
use crate::cli::files::{read_bytes, read_source};
use crate::front_end::files::text::ReadError;
use crate::front_end::writer::diff;
use crate::front_end::{OnError, Outcome, Profile, Session, Source, Status};

pub fn check(session: &mut Session, case: &Case, source: &Source) -> Verdict {
    let mut outcomes: Vec<Outcome> = Vec::new();
    session.run_sources(std::slice::from_ref(source), OnError::Stop, &mut outcomes);
    let outcome = outcomes.pop().unwrap_or_default();
    let mut verdict = match outcome.succeeded() && !session.has_main() {
        true => invalid("this program has no `main`, so nothing of it runs: write one"),
        false => judge(case, &outcome).unwrap_or_else(|error| invalid(&error.to_string())),
    };
    verdict.failures.extend(outcome.review.findings.iter().map(|finding| Failure::of_finding(finding, None)));
    Verdict { notes: outcome.review.notes, ..verdict }
}

fn invalid(why: &str) -> Verdict {
    Verdict::failed(Failure::new(FailureKind::Invalid, None, why))
}

fn judge(case: &Case, outcome: &Outcome) -> Result<Verdict, ReadError> {
    let error = read_if_present(&case.path.with_extension("err"))?;
    if error.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Ok(invalid("an empty .err file would accept any error: write some words of the error in it"));
    }
    let mut verdict = Verdict::default();
    verdict.failures.extend(wrong_ending(outcome, error.as_deref().map(str::trim)));
    if !verdict.failures.is_empty() {
        return Ok(verdict);
    }
    let own = case.path.with_extension(format!("{}.out", case.effective_profile().name));
    let path = if own.exists() { own.clone() } else { case.path.with_extension("out") };
    // Reading drops the CR of a CRLF, so printed text must lose it too.
    let (expected, output) = (read_if_present(&path)?, outcome.output().replace("\r\n", "\n"));
    // Reading also changes a lone CR, and bytes that are not UTF-8.
    let is_exact = read_bytes(&path).is_ok_and(|bytes| bytes == outcome.stdout);
    if is_exact || expected.as_ref().map_or(error.is_some(), |expected| *expected == output) {
        return Ok(verdict);
    }
    let lines = diff::against_text(expected.as_deref().unwrap_or_default(), &output);
    let message = format!("the output differs from {}", path.display());
    verdict.failures.push(Failure::new(FailureKind::Output, None, message).with_diff(lines));
    verdict.blessing = Some(Blessing::Output { path: file_to_bless(case, path, own), bytes: outcome.stdout.clone() });
    Ok(verdict)
}

/// Another profile's answer never replaces the one that the file gives by itself.
fn file_to_bless(case: &Case, compared: PathBuf, own: PathBuf) -> PathBuf {
    let is_usual = case.effective_profile().name == case.pinned_profile().unwrap_or(Profile::DEFAULT).name;
    if is_usual { compared } else { own }
}

fn read_if_present(path: &Path) -> Result<Option<String>, ReadError> {
    path.exists().then(|| read_source(path).map(|source| source.text)).transpose()
}

fn wrong_ending(outcome: &Outcome, wanted: Option<&str>) -> Option<Failure> {
    let said =
        || outcome.errors().fold(String::from_utf8_lossy(&outcome.stderr).into_owned(), |all, it| all + &it.words());
    let (kind, message) = match (outcome.status, wanted) {
        (Status::Interrupted, _) => return Some(Failure::new(FailureKind::Timeout, None, "the program")),
        _ if outcome.truncated => (FailureKind::Invalid, "the program printed too much to be checked".into()),
        (Status::Failed | Status::Exit(1), Some(wanted)) if said().contains(wanted) => return None,
        (Status::Failed | Status::Exit(1), Some(wanted)) => {
            (FailureKind::WrongError, format!("the program failed, but not with `{wanted}`"))
        }
        (Status::Failed, None) => (FailureKind::UnexpectedError, "the program failed".into()),
        (Status::Exit(code @ (..=-1 | 1..)), _) => {
            (FailureKind::Exit, format!("the program exited with status {code}"))
        }
        (_, Some(wanted)) => {
            (FailureKind::MissingError, format!("the program should have failed with `{wanted}`, and did not"))
        }
        (_, None) => return None,
    };
    let line = outcome.errors().find_map(|error| error.place.as_ref().filter(|place| place.file == outcome.input()));
    Some(Failure::new(kind, line.map(|place| place.line), message).with_errors(outcome.errors()))
}
