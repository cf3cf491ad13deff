//! What `explore` found: each distinct outcome and race, how often it came, and the seed that replays it.

use super::page::Page;
use super::paint::Tone;
use crate::inspect::{DistinctOutcome, DistinctRace, Exploration, Switch, counted};

/// Of one outcome's output, and of its switches.
const MAX_LINES: usize = 8;

impl Page<'_> {
    pub(super) fn exploration(&mut self, Exploration { runs, has_threads, outcomes, races }: &Exploration) {
        let race_count = if races.is_empty() { "no race".into() } else { counted(races.len(), "race") };
        let outcome_count = counted(outcomes.total(), "outcome");
        self.title(format!("{}: {outcome_count}, {race_count}", counted(*runs, "schedule")));
        let first = outcomes.items.first().map_or("", |outcome| &outcome.output);
        for (index, outcome) in outcomes.items.iter().enumerate() {
            self.gap();
            self.distinct_outcome(outcome, *runs, if index == 0 { "" } else { first });
        }
        self.more(outcomes);
        for DistinctRace { count, seed, message } in races {
            self.gap();
            self.paragraph(format!("race in {count} of {runs}, as with seed {seed}"), Tone::Bad);
            self.labelled("  ", Tone::Plain, message);
        }
        if !has_threads {
            self.gap();
            self.paragraph("No second thread started, so there is no other schedule to try.", Tone::Faint);
        } else if races.is_empty() && matches!(&outcomes.items[..], [only] if only.failures.is_empty()) {
            self.gap();
            self.paragraph("A schedule that was not tried may still differ; --runs N tries more.", Tone::Faint);
        }
    }

    /// Long output is shown from where it parts from `first`.
    fn distinct_outcome(&mut self, outcome: &DistinctOutcome, runs: usize, first: &str) {
        let DistinctOutcome { count, seed, output, failures, switches } = outcome;
        let usual = if *seed == 0 { ", the default" } else { "" };
        let tone = if failures.is_empty() { Tone::Title } else { Tone::Bad };
        self.paragraph(format!("{count} of {runs}, as with seed {seed}{usual}"), tone);
        let lines: Vec<&str> = output.lines().collect();
        let same = lines.iter().zip(first.lines()).take_while(|(own, first)| *own == first).count();
        let skipped = same.min(lines.len().saturating_sub(MAX_LINES));
        self.aside(skipped, "earlier line");
        lines.iter().skip(skipped).take(MAX_LINES).for_each(|line| self.labelled("  │ ", Tone::Faint, line));
        self.aside(lines.len().saturating_sub(skipped + MAX_LINES), "more line");
        if lines.is_empty() && failures.is_empty() {
            self.labelled("  ", Tone::Faint, "It prints nothing.");
        }
        failures.iter().for_each(|failure| self.labelled("  ! ", Tone::Bad, failure));
        switches.iter().for_each(|switches| self.switches(switches));
    }

    fn switches(&mut self, switches: &[Switch]) {
        let count = if switches.len() == 1 { "1 switch".into() } else { format!("{} switches", switches.len()) };
        self.labelled("  ", Tone::Plain, format!("It takes {count} that the default schedule does not make:"));
        for (number, Switch { text, place, .. }) in (1..).zip(switches).take(MAX_LINES) {
            self.labelled(&format!("  {number}. "), Tone::Faint, text);
            place.iter().for_each(|place| self.labelled("     at ", Tone::Faint, place.to_string()));
        }
        self.aside(switches.len().saturating_sub(MAX_LINES), "later one");
    }

    fn aside(&mut self, count: usize, noun: &str) {
        if count > 0 {
            self.labelled("  … ", Tone::Faint, counted(count, noun));
        }
    }
}
