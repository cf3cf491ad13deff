//! The association tables: one for each owner, inside the runtime's one outer table.

use super::markup::{self, Change, caption, heading_row, remark, text};
use crate::inspect::{Association, AssociationTable, Associations, Thing};
use crate::text::{Locale, Text};

/// The tables as they are, with whatever has gone since the snapshot before.
#[derive(Default)]
pub struct Tables<'a> {
    tables: Vec<Table<'a>>,
    omitted: usize,
}

struct Table<'a> {
    owner: &'a Thing,
    change: Change,
    entries: Vec<(&'a Association, Change)>,
    omitted: usize,
}

impl<'a> Tables<'a> {
    pub fn of(now: Option<&'a Associations>, before: Option<&'a Associations>) -> Self {
        let Some(now) = now else { return Self::default() };
        // In a list that is cut, absence proves nothing.
        let before = before.filter(|before| before.tables.omitted + now.tables.omitted == 0).unwrap_or(now);
        let find = |among: &'a Associations, table: &AssociationTable| {
            among.tables.items.iter().find(|other| other.object.address == table.object.address)
        };
        let present = now.tables.items.iter().map(|table| Table::against(table, find(before, table)));
        let gone = before.tables.items.iter().filter(|table| find(now, table).is_none());
        Self {
            tables: present.chain(gone.map(|it| Table::all(it, Change::Gone))).collect(),
            omitted: now.tables.omitted,
        }
    }
}

impl<'a> Table<'a> {
    fn all(table: &'a AssociationTable, change: Change) -> Self {
        let entries = table.entries.items.iter().map(|entry| (entry, change)).collect();
        Self { owner: &table.object, change, entries, omitted: table.entries.omitted }
    }

    /// An entry that was replaced is shown twice: as it was, and as it is.
    fn against(now: &'a AssociationTable, before: Option<&'a AssociationTable>) -> Self {
        let Some(before) = before else { return Self::all(now, Change::Changed) };
        let mut table = Self::all(now, Change::Same);
        if before.entries.omitted + now.entries.omitted > 0 {
            return table;
        }
        let is_same = |a: &Association, b: &Association| {
            (a.key, a.value.address, &a.policy) == (b.key, b.value.address, &b.policy)
        };
        for (entry, change) in &mut table.entries {
            let is_known = |old: &Association| is_same(old, entry) && old.dangling == entry.dangling;
            *change = Change::when(!before.entries.items.iter().any(is_known));
        }
        let gone = before.entries.items.iter().filter(|old| !now.entries.items.iter().any(|it| is_same(old, it)));
        table.entries.extend(gone.map(|entry| (entry, Change::Gone)));
        table
    }
}

pub fn have_changed(tables: &Tables<'_>) -> bool {
    let has_changed = |it: &Table<'_>| it.change != Change::Same || it.entries.iter().any(|it| it.1 != Change::Same);
    tables.tables.iter().any(has_changed)
}

pub fn html(tables: &Tables<'_>, notes: &[Text], locale: Locale) -> String {
    if tables.tables.is_empty() && tables.omitted == 0 {
        return remark(locale.pick("No object has an association.", "还没有任何关联对象。"));
    }
    let heading = caption(locale.pick("Associations: a table for each owner", "关联对象：每个宿主一张表"));
    let headings = heading_row(&locale.pick(["owner", "key", "policy", "value"], ["宿主", "键", "策略", "值"]));
    let bodies: String = tables.tables.iter().map(|table| body(table, locale)).collect();
    format!(
        "{heading}<table>{headings}{bodies}</table>{}{}",
        markup::omitted(tables.omitted, locale),
        markup::notes(notes)
    )
}

fn body(table: &Table<'_>, locale: Locale) -> String {
    let mut rows: Vec<_> =
        table.entries.iter().map(|(entry, change)| (*change, cells(entry, *change, locale))).collect();
    let wide = |html: &str| (Change::Same, format!("<td class=\"empty\" colspan=\"3\">{html}</td>"));
    rows.extend((table.omitted > 0).then(|| wide(&markup::omitted(table.omitted, locale))));
    rows.extend(rows.is_empty().then(|| wide(locale.pick("an empty table", "空表"))));
    let (owner, class) = (markup::thing(table.owner, locale), class_of(table.owner));
    let mut owner = Some(format!(
        "<th class=\"owner{}\" scope=\"rowgroup\" rowspan=\"{}\">{owner}{class}</th>",
        table.change.class(),
        rows.len()
    ));
    let row = |(change, cells): (Change, String)| {
        format!("<tr class=\"filled{}\">{}{cells}</tr>", change.class(), owner.take().unwrap_or_default())
    };
    format!("<tbody>{}</tbody>", rows.into_iter().map(row).collect::<String>())
}

fn cells(entry: &Association, change: Change, locale: Locale) -> String {
    let state = match change {
        Change::Gone => format!("<small class=\"fault\">{}</small>", locale.pick("removed", "已移除")),
        _ if entry.dangling => format!("<small class=\"fault\">{}</small>", locale.pick("dangling", "悬垂指针")),
        _ => class_of(&entry.value),
    };
    let policy = text(entry.policy.trim_start_matches("OBJC_ASSOCIATION_")).replace('_', "_<wbr>");
    let (address, key, value) = (entry.key, text(&entry.key_name), markup::thing(&entry.value, locale));
    format!(
        "<td><code title=\"{address}\">{key}</code></td><td><code class=\"policy\">{policy}</code></td><td>{value}{state}</td>"
    )
}

/// The class of an object that is shown by its variable's name.
fn class_of(thing: &Thing) -> String {
    thing.variable.as_ref().map(|_| format!("<small>{}</small>", text(&thing.class_label()))).unwrap_or_default()
}
