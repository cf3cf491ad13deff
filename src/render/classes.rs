//! The views of classes: caches, members, lookups and the class tree.

use super::page::Page;
use super::paint::Tone;
use super::table::{Cell, cell, number, toned};
use crate::inspect::{
    Bucket, Cache, ClassRow, Cut, Dump, Ivars, LoadRow, Lookup, Method, Methods, Properties, counted,
};
use crate::text::{Text, text};

/// In a cache with more buckets than this, a run of empty ones takes one row.
const SMALL_CACHE: u64 = 16;

impl Page<'_> {
    pub(super) fn cache(&mut self, cache: &Cache) {
        let Cache { class, mask, capacity, occupied, .. } = cache;
        self.title(format!("Cache of {class}: mask {mask}, capacity {capacity}, occupied {occupied}"));
        let mut rows = Vec::new();
        let mut next = 0;
        for bucket in &cache.buckets.items {
            rows.extend(empty_buckets(next, bucket.index, *capacity));
            rows.push(bucket_row(bucket));
            next = bucket.index + 1;
        }
        if cache.buckets.omitted == 0 {
            rows.extend(empty_buckets(next, *capacity, *capacity));
        }
        self.table(["bucket", "selector", "IMP", "collision"], rows);
        self.more(&cache.buckets);

        let mut fields = Vec::new();
        if let Some(change) = &cache.last_change {
            fields.push(("last change", Text::of(&change.text)));
            fields.extend(change.place.iter().map(|place| ("at", Text::of(place))));
            fields.push(("dropped", Text::of(&change.dropped)));
        }
        fields.push(("next miss", Text::of(&cache.next_miss)));
        self.fields("", &fields);
        self.notes(&cache.notes);
    }

    pub(super) fn dump(&mut self, dump: &Dump) {
        self.title(format!("{}: {}", dump.class, state(dump.realized, dump.initialized)));
        for structure in &dump.structures {
            self.labelled(&format!("{} ", structure.name), Tone::Class, structure.address);
            let fields: Vec<_> = structure.fields.iter().map(|field| (&*field.name, field.value.clone())).collect();
            self.fields("  ", &fields);
        }
        if !dump.protocols.is_empty() {
            self.labelled("protocols ", Tone::Class, dump.protocols.join(", "));
        }
        self.gap();
        self.ivars(&dump.ivars);
        self.properties(&dump.properties);
        self.methods(&dump.methods);
        self.notes(&dump.notes);
    }

    pub(super) fn ivars(&mut self, Ivars { class, instance_size, ivars, notes }: &Ivars) {
        self.title(format!("{class}: {}, instance size {instance_size}", counted(ivars.total(), "ivar")));
        let rows = ivars.items.iter().map(|ivar| {
            let inherited = (ivar.class_name != class.class).then(|| ivar.class_name.clone());
            let from = inherited.or_else(|| ivar.property.as_ref().map(|_| "@property".into())).unwrap_or_default();
            [
                number(ivar.offset),
                number(ivar.size),
                toned(&ivar.name, Tone::Title),
                cell(&ivar.ty),
                toned(from, Tone::Faint),
            ]
        });
        self.table(["offset", "size", "ivar", "type", "from"], rows);
        self.more(ivars);
        self.notes(notes);
    }

    pub(super) fn properties(&mut self, Properties { class, properties, notes }: &Properties) {
        self.title(format!("{class}: {}", counted(properties.total(), "property")));
        let rows = properties.items.iter().map(|property| {
            let declaration = cell(&property.declaration).and(&property.attributes, Tone::Faint);
            [declaration, cell(&property.storage), cell(&property.origin)]
        });
        self.table(["property", "storage", "list"], rows);
        self.more(properties);
        self.notes(notes);
    }

    pub(super) fn methods(&mut self, Methods { class, methods, notes }: &Methods) {
        self.title(format!("{class}: {}", counted(methods.total(), "method")));
        let mut previous = None;
        let rows = methods.items.iter().map(|method| {
            let list = (method.class_method, &method.origin);
            let origin = match previous.replace(list) {
                Some(previous) if previous == list => Cell::default(),
                _ if method.class_method => toned(format!("{}, metaclass", method.origin), Tone::Metaclass),
                _ => toned(&method.origin, Tone::Class),
            };
            let selector = format!("{}{}", if method.class_method { '+' } else { '-' }, method.selector);
            [origin, toned(selector, Tone::Title), implementation(method).repeating(&method.selector)]
        });
        self.table(["list", "selector", "IMP"], rows);
        self.more(methods);
        self.notes(notes);
    }

    pub(super) fn lookup(&mut self, lookup: &Lookup) {
        self.steps(&lookup.steps);
    }

    pub(super) fn loads(&mut self, loads: &Cut<LoadRow>) {
        if loads.total() == 0 {
            return self.say("No +load or constructor has run.");
        }
        let row = |(index, LoadRow { function, reason, place }): (usize, &LoadRow)| {
            [
                number(index + 1),
                cell(function),
                cell(place.as_ref().map(ToString::to_string).unwrap_or_default()),
                cell(reason),
            ]
        };
        self.table(["#", "call", "at", "why then"], loads.items.iter().enumerate().map(row));
        self.more(loads);
    }

    pub(super) fn classes(&mut self, classes: &Cut<ClassRow>) {
        let row = |row: &ClassRow| {
            let mut facts = vec![state(row.realized, row.initialized).to_string()];
            facts.extend((row.instance_count > 0).then(|| counted(row.instance_count, "instance")));
            facts.extend(row.categories.iter().map(|category| format!("category {category}")));
            let tone = if row.library { Tone::Plain } else { Tone::Class };
            (row.depth, text!("{}  ({})", row.class, facts.join(", ")), tone)
        };
        self.tree(&classes.items.iter().map(row).collect::<Vec<_>>());
        self.more(classes);
    }
}

fn state(realized: bool, initialized: bool) -> &'static str {
    match (realized, initialized) {
        (false, _) => "not realized",
        (true, false) => "realized, not initialized",
        (true, true) => "initialized",
    }
}

fn implementation(method: &Method) -> Cell {
    let marks = [(method.swizzled, "swizzled"), (method.shadowed, "shadowed"), (method.synthesized, "synthesized")];
    let marks: Vec<_> = marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| *mark).collect();
    let tone = if method.swizzled || method.shadowed { Tone::Caution } else { Tone::Plain };
    if marks.is_empty() {
        cell(&method.function)
    } else {
        toned(text!("{} ({})", method.function, marks.join(", ")), tone)
    }
}

fn bucket_row(bucket: &Bucket) -> [Cell; 4] {
    let collision = bucket.hashes_to.map(|home| format!("hashes to {home}")).unwrap_or_default();
    let selector =
        bucket.selector.as_ref().map_or_else(|| toned("(end marker)", Tone::Faint), |name| toned(name, Tone::Title));
    let function =
        cell(bucket.function.clone().unwrap_or_default()).repeating(bucket.selector.as_deref().unwrap_or_default());
    [number(bucket.index), selector, function, toned(collision, Tone::Caution)]
}

fn empty_buckets(from: u64, to: u64, capacity: u64) -> Vec<[Cell; 4]> {
    let row = |index: String| [number(index), toned("·", Tone::Faint), toned("·", Tone::Faint), Cell::default()];
    if capacity > SMALL_CACHE && to > from + 1 {
        return vec![row(format!("{from}-{}", to - 1))];
    }
    (from..to).map(|index| row(index.to_string())).collect()
}
