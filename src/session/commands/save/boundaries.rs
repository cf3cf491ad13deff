//! What `save` writes where one text of the session ended and the next began, since a file is a single text.

use crate::library::concurrency::queued::Reach;
use crate::session::engine::{Ending, continues_scope};
use crate::session::journal::{Action, Entry};
use crate::session::lookahead::LATER_TEXT_MARK;

fn is_ending(entry: &Entry) -> bool {
    matches!(entry.action, Action::Finish(_))
}

/// The line that makes a file do what the entry at `index` did, if that is the end of a text and needs one.
pub fn ending_line(entries: &[&Entry], index: usize) -> Option<&'static str> {
    let (Action::Finish(ending), aftermath) = (&entries[index].action, entries[index].aftermath) else { return None };
    let last_input = entries[..index].last().filter(|last| !is_ending(last));
    let has_released = aftermath.has_released || last_input.is_some_and(|last| last.aftermath.has_released);
    // A command or a short form ends the scope by itself, on either side of the boundary.
    let continues =
        |entry: &&Entry| matches!(&entry.action, Action::Step { inputs, .. } if inputs.iter().all(continues_scope));
    let next_input = entries[index..].iter().find(|next| !is_ending(next));
    let would_share_scope = has_released && last_input.is_some_and(continues) && next_input.is_some_and(continues);
    match ending {
        Ending::Drop | Ending::Abandon if aftermath.has_settled_work => Some(":wait --drop"),
        Ending::Run(Reach::Idle) if aftermath.has_settled_work => Some(":wait"),
        _ => (aftermath.has_settled_work || would_share_scope).then_some(":wait 0"),
    }
}

/// The line that keeps a text from making globals of earlier variables, if the entry at `index` starts one that would.
pub fn opening_line(entries: &[&Entry], index: usize) -> Option<&'static str> {
    entries[..index].last().filter(|last| is_ending(last))?;
    let mut text = entries[index..].split_inclusive(|entry| is_ending(entry)).next()?.iter();
    text.any(|entry| entry.aftermath.has_shared_local).then_some(LATER_TEXT_MARK)
}
