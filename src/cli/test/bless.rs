//! Writes what `--bless` records, once the tests have passed with it.
//!
//! Nothing is written to a file that was edited during the run, or through a link that leaves the test's folder.

use std::path::Path;

use super::case::Case;
use super::pool::Pool;
use super::verdict::{Blessing, Failure, FailureKind, Verdict};
use crate::cli::files::{Disk, read_bytes, replace_file};
use crate::front_end::writer::{self, Edit};
use crate::front_end::{Report, destination};

/// Writes what the tests of one file ask for. If that cannot be done, they fail.
pub fn write(pool: &Pool<'_>, cases: &[Case], verdicts: &mut [Verdict]) {
    let written = match verdicts.iter().zip(cases).find_map(|(verdict, case)| Some((verdict.blessing.as_ref()?, case)))
    {
        None => return,
        Some((Blessing::Output { path, bytes }, case)) => replace(case, path, bytes),
        Some((Blessing::Edits(_), case)) => {
            record(pool, cases, verdicts).and_then(|bytes| replace(case, &case.path, &bytes))
        }
    };
    let Err(error) = written else { return };
    for verdict in verdicts.iter_mut().filter(|verdict| verdict.blessing.is_some()) {
        verdict.failures.push(Failure::new(FailureKind::Invalid, None, error.message()));
    }
}

/// The file with its markers edited. Every sound test in it is run again, since an edit moves the lines below it.
fn record(pool: &Pool<'_>, cases: &[Case], verdicts: &mut [Verdict]) -> Result<Vec<u8>, Box<Report>> {
    let (path, original) = (&cases[0].path, &cases[0].bytes);
    let mut first_edits = Some(verdicts.iter().flat_map(edits_of).collect());
    let mut broken = None;
    let settled = writer::settle(original.to_vec(), |bytes| {
        if let Some(edits) = first_edits.take() {
            return edits;
        }
        let (revised, mut edits) = (cases[0].siblings_in(bytes), Vec::new());
        for (case, verdict) in cases.iter().zip(verdicts.iter_mut()).filter(|(_, it)| it.failures.is_empty()) {
            let Some(revised) = revised.get(case.position) else {
                broken = Some("its output would end its fence".to_owned());
                break;
            };
            let again = pool.run_timed(&Case { profile: case.profile, ..revised.clone() }, || false);
            broken = broken.take().or(again.failures.first().map(|failure| failure.message.clone()));
            edits.extend(edits_of(&again));
            verdict.blessing = verdict.blessing.take().or(again.blessing);
        }
        if broken.is_some() { Vec::new() } else { edits }
    });
    match broken {
        Some(why) => Err(cannot_bless(path, format_args!("it would then fail: {why}"))),
        None => settled.map_err(|why| cannot_bless(path, why)),
    }
}

fn edits_of(verdict: &Verdict) -> Vec<Edit> {
    if let Some(Blessing::Edits(edits)) = &verdict.blessing { edits.clone() } else { Vec::new() }
}

/// `path` is the test's own file, or one beside it.
fn replace(case: &Case, path: &Path, contents: &[u8]) -> Result<(), Box<Report>> {
    if !read_bytes(&case.path).is_ok_and(|now| *now == *case.bytes) {
        return Err(cannot_bless(&case.path, "it changed while it was being tested"));
    }
    let (folder, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    if destination::under(&Disk, folder, name.as_ref()).is_err() {
        return Err(cannot_bless(path, "it is a link that does not lead to a file under its own folder"));
    }
    replace_file(path, contents)
}

fn cannot_bless(path: &Path, why: impl std::fmt::Display) -> Box<Report> {
    Report::error(format!("cannot bless {}: {why}", path.display())).into()
}
