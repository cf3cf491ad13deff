//! The views of objects: their associations, bytes, owners and deaths.

use super::page::Page;
use super::paint::Tone;
use super::table::{Cell, cell, number, toned};
use crate::inspect::{
    Association, Associations, Bits, Bytes, Cut, Cycle, Dealloc, Field, Leaks, LiveObject, Owner, Owners, Place, Pool,
    PoolSlot, RetainCount, Thing, ThingKind, WeakEntry, counted,
};
use crate::text::{Meaning, Text, text};

impl Page<'_> {
    pub(super) fn associations(&mut self, Associations { object: subject, tables: owners, notes }: &Associations) {
        match subject {
            _ if owners.total() > 0 => {}
            Some(subject) => self.say(text!("{subject} has no associations.")),
            None => self.say("The association table is empty."),
        }
        for table in &owners.items {
            self.title(format!("{}: {}", table.object, counted(table.entries.total(), "association")));
            self.table(["key", "policy", "value"], table.entries.items.iter().map(association_row));
            self.more(&table.entries);
        }
        self.more(owners);
        self.notes(notes);
    }

    pub(super) fn dealloc(&mut self, dealloc: &Dealloc) {
        if dealloc.steps.total() == 0 && !dealloc.freed {
            self.title(format!("{} was not freed, and nothing has changed.", dealloc.object));
        }
        self.steps(&dealloc.steps);
        if dealloc.owners.total() > 0 {
            self.owner_table(if dealloc.freed { "left dangling" } else { "still owned by" }, &dealloc.owners);
        }
        self.notes(&dealloc.notes);
    }

    pub(super) fn objects(&mut self, objects: &Cut<LiveObject>) {
        self.title(counted(objects.total(), "live object"));
        let row = |live: &LiveObject| {
            [
                cell(&live.object),
                live.retain_count.map(|count| number(count.total)).unwrap_or_default(),
                place(live.made_at.as_ref()),
            ]
        };
        self.table(["object", "count", "made at"], objects.items.iter().map(row));
        self.more(objects);
    }

    pub(super) fn bytes(&mut self, bytes: &Bytes) {
        self.title(&bytes.object);
        self.table(["offset", "field", "bytes", "value"], bytes.fields.items.iter().map(field_row));
        self.more(&bytes.fields);
        if let Some(sizes) = bytes.sizes {
            let (ivars, instance, allocated) = (sizes.ivars, sizes.instance, sizes.allocated);
            self.say(format!(
                "The ivars end at {ivars}; class_getInstanceSize is {instance}; malloc_size is {allocated}."
            ));
        }
        if !bytes.bits.is_empty() {
            let what = if bytes.object.kind == ThingKind::Tagged { "Tagged pointer" } else { "isa" };
            self.title(format!("{what} {:#018x}", bytes.word.0));
            self.table(["bits", "field", "value", "meaning"], bytes.bits.iter().map(bits_row));
        }
        self.notes(&bytes.notes);
    }

    pub(super) fn owners(&mut self, owners: &Owners) {
        self.title(match owners.retain_count {
            Some(count) => format!("{}: retain count {}{}", owners.object, count.total, homes(count)),
            None => format!("{} has no retain count", owners.object),
        });
        self.owner_table("owner", &owners.owners);
        if owners.non_owners.total() > 0 {
            self.labelled("not owners: ", Tone::Faint, &owners.non_owners);
        }
        self.notes(&owners.notes);
    }

    fn owner_table(&mut self, heading: &str, owners: &Cut<Owner>) {
        let row = |owner: &Owner| {
            let holder = cell(text!("{}{}", owner.holder, if owner.presumed { " (presumed)" } else { "" }));
            let holder = owner.places.iter().fold(holder, |holder, place| holder.and(place, Tone::Faint));
            let path =
                if owner.path.is_empty() { toned("none", Tone::Caution) } else { cell(owner.path.join(" → ")) };
            [number(format!("+{}", owner.retains)), holder, path]
        };
        self.table(["count", heading, "path from a root"], owners.items.iter().map(row));
        self.more(owners);
    }

    pub(super) fn leaks(&mut self, leaks: &Leaks) {
        let live = counted(leaks.live_count, "live object");
        match (leaks.leaked_count, counted(leaks.cycles.total(), "retain cycle")) {
            (0, _) if leaks.cycles.total() == 0 => self.paragraph(format!("No leaks among {live}."), Tone::Good),
            (0, cycles) => self.paragraph(format!("No leaks yet among {live}, but {cycles}."), Tone::Caution),
            (leaked, _) if leaks.cycles.total() == 0 => {
                self.paragraph(format!("{leaked} of {live} leaked."), Tone::Bad)
            }
            (leaked, cycles) => self.paragraph(format!("{leaked} of {live} leaked; {cycles}."), Tone::Bad),
        }
        for cycle in &leaks.cycles.items {
            self.gap();
            self.cycle(cycle);
        }
        self.more(&leaks.cycles);
        leaks.other_fixes.iter().for_each(|fix| self.labelled("fix: ", Tone::Good, fix));
        if leaks.unreachable.total() > 0 {
            self.gap();
        }
        let rows =
            leaks.unreachable.items.iter().map(|it| [cell(&it.object), cell(&it.reason), place(it.made_at.as_ref())]);
        self.table(["unreachable", "kept by", "made at"], rows);
        self.more(&leaks.unreachable);
    }

    fn cycle(&mut self, cycle: &Cycle) {
        let fate = cycle.root.as_ref().map_or("leaked".into(), |root| format!("still reachable from {root}"));
        self.title(format!("Cycle of {}, {fate}", counted(cycle.object_count, "object")));
        let edges = &cycle.edges.items;
        for (position, edge) in edges.iter().enumerate() {
            self.labelled(if position == 0 { "╭─▶ " } else { "│   " }, Tone::Bad, &edge.from);
            let closes = position + 1 == cycle.edges.total();
            self.labelled(if closes { "╰─────╯ " } else { "│     ↓ " }, Tone::Bad, &edge.label);
        }
        self.more(&cycle.edges);
        self.labelled("fix: ", Tone::Good, &cycle.fix);
    }

    pub(super) fn weak(&mut self, object: Option<&Thing>, entries: &Cut<WeakEntry>) {
        match (object, entries.total()) {
            (None, 0) => self.say("The weak table is empty."),
            (None, total) => self.title(format!("Weak table: {}", counted(total, "entry"))),
            (Some(object), 0) => self.say(text!("{object} has no weak references.")),
            (Some(object), _) => self.title(format!("Weak references to {}", object.brief())),
        }
        let row = |entry: &WeakEntry| {
            let storage = if entry.out_of_line { "hash set" } else { "inline" };
            let Cut { items, omitted } = &entry.referrers;
            let more = (*omitted > 0).then(|| text!("and {omitted} more"));
            let referrers = items.iter().chain(&more).fold(Cell::default(), |cell, name| cell.and(name, Tone::Plain));
            [number(entry.stripe), cell(&entry.object), referrers, toned(storage, Tone::Faint)]
        };
        self.table(["stripe", "referent", "referrers", "kept"], entries.items.iter().map(row));
        self.more(entries);
    }

    pub(super) fn pool(&mut self, pool: &Pool) {
        for page in &pool.pages.items {
            let hot = if page.hot { " (hot)" } else { "" };
            self.title(format!("Page {}{hot}: {} in use", page.address, counted(page.slots.total(), "slot")));
            self.table(["slot", "holds", "releases"], page.slots.items.iter().map(slot_row));
            self.more(&page.slots);
        }
        if pool.pages.total() == 0 {
            self.say("No autorelease pool has a page.");
        }
        self.more(&pool.pages);
        self.notes(&pool.notes);
    }
}

/// How a count adds up. In older releases `extra_rc` leaves the first one out.
fn homes(RetainCount { total, extra_rc, side_table }: RetainCount) -> String {
    let Some(inline) = extra_rc else { return String::new() };
    let implied = if total > inline + side_table { "1 + " } else { "" };
    let side = if side_table > 0 { format!(" + side table {side_table}") } else { String::new() };
    format!(" ({implied}extra_rc {inline}{side})")
}

fn place(place: Option<&Place>) -> Cell {
    place.map_or_else(|| toned("the library", Tone::Faint), cell)
}

/// For a narrow column: its name or contents, above what it is.
fn stacked(thing: &Thing) -> Cell {
    let summary = thing.literal().or_else(|| thing.summary.as_ref().map(Text::of));
    let names: Vec<_> = thing.variable.iter().map(Text::of).chain(summary).collect();
    let identity = if thing.summary.is_some() { text!("({})", thing.class_label()) } else { thing.identity() };
    cell(Text::join(&names, " ")).and(identity, if names.is_empty() { Tone::Plain } else { Tone::Faint })
}

fn association_row(entry: &Association) -> [Cell; 3] {
    let value = stacked(&entry.value).and(if entry.dangling { "DANGLING" } else { "" }, Tone::Bad);
    [toned(&entry.key_name, Tone::Title), cell(&entry.policy), value]
}

fn field_row(field: &Field) -> [Cell; 4] {
    let offset = number(if field.size > 1 {
        format!("{}-{}", field.offset, field.offset + field.size - 1)
    } else {
        field.offset.to_string()
    });
    let digits = field.size.min(8) as usize * 2 + 2;
    let raw = field.raw.map_or_else(
        || counted(field.size as usize, "byte").into(),
        |raw| Meaning::Address.tag(format!("{:#0digits$x}", raw.0)),
    );
    match &field.name {
        Some(name) => [offset, toned(name, Tone::Title), cell(raw), cell(&field.value)],
        None => [offset, toned("(padding)", Tone::Faint), toned(raw, Tone::Faint), toned(&field.value, Tone::Faint)],
    }
}

fn bits_row(bits: &Bits) -> [Cell; 4] {
    let range = if bits.first == bits.last { bits.first.to_string() } else { format!("{}-{}", bits.first, bits.last) };
    let value =
        if bits.value.0 < 10 || bits.name == "extra_rc" { Text::of(bits.value.0) } else { Text::of(bits.value) };
    [
        number(range),
        toned(&bits.name, if bits.value.0 == 0 { Tone::Plain } else { Tone::Title }),
        number(value),
        cell(&bits.meaning),
    ]
}

fn slot_row(slot: &PoolSlot) -> [Cell; 3] {
    match &slot.object {
        Some(object) => [cell(slot.address), cell(object), number(slot.releases)],
        None => [cell(slot.address), toned("── pool boundary ──", Tone::Metaclass), Cell::default()],
    }
}
