//! What each case has leaked: the objects that it made, and that nothing can reach once it has ended.
//!
//! Finding them takes a look at the whole heap. Once that is large, one look serves several cases, so that the work
//! stays in proportion to their number. Addresses only ever rise, which tells whose each object is.

use std::ops::Range;

use crate::inspect::{Inspector, Leak};
use crate::library::xctest;
use crate::report::Kind;
use crate::runtime::Address;
use crate::session::{Report, Session};

/// How much of the heap may be looked at for each case.
const OBJECTS_PER_CASE: usize = 250;
const MAX_REPORTS_PER_CASE: usize = 5;

#[derive(Default)]
pub struct Unscanned {
    /// The addresses that each case used, or `None` if its leaks do not count.
    cases: Vec<Option<Range<Address>>>,
    /// At the last look.
    heap_size: usize,
}

impl Unscanned {
    pub fn add(&mut self, made: Option<Range<Address>>) {
        self.cases.push(made);
    }

    /// Gives a list for each case, or none at all if it is too soon to look again.
    pub fn scan(&mut self, session: Option<&Session>, is_due: bool) -> Vec<Vec<Report>> {
        if !is_due && self.cases.len() * OBJECTS_PER_CASE < self.heap_size {
            return Vec::new();
        }
        let cases = std::mem::take(&mut self.cases);
        let (Some(session), Some(first)) = (session, cases.iter().flatten().next()) else {
            return vec![Vec::new(); cases.len()];
        };
        let leaks;
        (leaks, self.heap_size) = session.leaks_since(first.start);
        let of_case = |made: &Option<Range<Address>>| {
            let at = |address: Address| leaks.partition_point(|leak| leak.object < address);
            session.report_leaks(made.as_ref().map_or(&[], |made| &leaks[at(made.start)..at(made.end)]))
        };
        cases.iter().map(of_case).collect()
    }
}

impl Session {
    /// A crash may have left the heap in any state, and then there are none to tell of. A heap that is too
    /// large to search gives one of no objects.
    fn leaks_since(&self, start: Address) -> (Vec<Leak>, usize) {
        let look = || {
            self.state
                .engine
                .look(|machine, scene| Inspector::new(machine, scene.sources, scene.compiler).leaks_since(start))
        };
        self.within_memory(look).unwrap_or_else(|error| {
            let unsearched =
                Leak { object: start, made_at: Default::default(), count: 0, cause: error.message.clone(), fix: None };
            (Vec::from_iter((error.kind == Kind::Limit).then_some(unsearched)), 0)
        })
    }

    /// What a script or a program has leaked so far.
    #[doc(hidden)]
    pub fn leaks(&self) -> Vec<Report> {
        self.report_leaks(&self.leaks_since(Address::NULL).0)
    }

    /// One report for each line that made a leak.
    fn report_leaks(&self, leaks: &[Leak]) -> Vec<Report> {
        let mut by_site = indexmap::IndexMap::<_, (&Leak, usize)>::new();
        leaks.iter().for_each(|leak| by_site.entry(leak.made_at).or_insert((leak, 0)).1 += leak.count);
        let report = |(leak, count): &(&Leak, usize)| {
            let finding = match count {
                0 => "the heap could not be searched for leaks".into(),
                1 => "leaked 1 object".into(),
                _ => format!("leaked {count} objects"),
            };
            Report {
                place: self.state.place(leak.made_at).filter(|place| !xctest::is_own_file(&place.file)),
                help: leak.fix.clone(),
                ..Report::new(Kind::Warning, format!("{finding}: {}", leak.cause))
            }
        };
        let mut reports: Vec<Report> = by_site.values().take(MAX_REPORTS_PER_CASE).map(report).collect();
        let others = by_site.len() - reports.len();
        if let Some(last) = reports.last_mut().filter(|_| others > 0) {
            last.notes.push(format!("objects that were made in {others} more places leaked too"));
        }
        reports
    }
}
