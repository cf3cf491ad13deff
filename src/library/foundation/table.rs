//! The hash table behind dictionaries, sets, NSMapTable and NSHashTable. It lives in the simulated heap.
//!
//! Entries are dense and in the order of insertion, except that a removal moves the last one into the gap. The
//! table is whole whenever the program's `hash`, `isEqual:`, `copyWithZone:` or `dealloc` runs.

use std::collections::BTreeSet;

use super::enumeration::count_mutation;
use super::string;
use crate::library::entry::Hold;
use crate::library::support::{Field, Weak, are_equal, field};
use crate::runtime::{Address, Fault, Flow, Id, Imp, NIL, Word};
use crate::vm::{Machine, Reply};

/// The ivars of a class that keeps a table, after its `@interface` line.
macro_rules! with_table {
    ($head:literal) => {
        concat!(
            $head,
            " { void *_columns; NSUInteger _count; NSUInteger _capacity; NSUInteger _keyOptions; NSUInteger \
             _mutations; NSUInteger _valueOptions; }"
        )
    };
}
pub(super) use with_table;

/// Every class that is declared by [`with_table!`] has the same layout as this one.
const LAYOUT: &str = "NSMapTable";
const COLUMNS: Field<Address> = field!(LAYOUT, "_columns");
const COUNT: Field<u64> = field!(LAYOUT, "_count");
const CAPACITY: Field<u64> = field!(LAYOUT, "_capacity");
const KEY_OPTIONS: Field<u64> = field!(LAYOUT, "_keyOptions");
const VALUE_OPTIONS: Field<u64> = field!(LAYOUT, "_valueOptions");

/// Each is an array of `capacity` words. A link is an entry's index plus one, or 0 at the end of a chain.
#[derive(Clone, Copy)]
enum Column {
    Key,
    Value,
    Hash,
    Next,
    Bucket,
}
const COLUMN_COUNT: u64 = 5;

const MALLOC_MEMORY: u64 = 3;
const STRUCT_PERSONALITY: u64 = 0x400;
const FUNCTION_SHIFT: u32 = 20;

/// NSPointerFunctionsOptions: how one side of a table holds and compares its objects.
#[derive(Clone, Copy)]
pub struct Options(pub u64);

impl Options {
    pub const STRONG: Self = Self(0);
    pub const UNRETAINED: Self = Self(2);
    pub const WEAK: Self = Self(5);
    pub const COPY: Self = Self(1 << 16);

    pub fn is_strong(self) -> bool {
        self.0 & 0xff == Self::STRONG.0
    }

    pub fn is_weak(self) -> bool {
        self.0 & 0xff == Self::WEAK.0
    }

    /// Its values are blocks of `malloc`, which it frees.
    fn owns_memory(self) -> bool {
        self.0 & 0xff == MALLOC_MEMORY
    }

    /// Whether what it holds are objects, and not structs, strings or other pointers.
    pub fn holds_objects(self) -> bool {
        matches!(self.0 & 0xff00, 0 | 0x200)
    }

    pub fn holds_structs(self) -> bool {
        self.0 & 0xff00 == STRUCT_PERSONALITY
    }

    /// One function is kept above the options' own bits: the `sizeFunction` of structs, or else the `isEqualFunction`.
    pub fn with_function(self, function: Imp) -> Self {
        Self(self.0 & !(u64::MAX << FUNCTION_SHIFT) | function.0 << FUNCTION_SHIFT)
    }

    fn function(self) -> Imp {
        Imp(self.0 >> FUNCTION_SHIFT)
    }

    /// A copy of the struct at `original`, in memory of its own.
    async fn copy_struct(self, m: &mut Machine<'_>, original: Address) -> Flow<Address> {
        let size_function = self.function();
        if size_function.is_null() || !self.holds_structs() {
            return Err(Fault::Unmodelled("copying into a collection with no `sizeFunction`".into()).into());
        }
        let size = m.call(size_function, original).await?;
        let copy = m.rt.memory.allocate(size)?;
        m.rt.memory.copy(copy, original, size).map(|()| copy)
    }

    fn goes_by_address(self) -> bool {
        self.0 & 0xff00 != 0
    }

    /// What the table stores to hold `object`. For a weak one, that is the address of a weak variable.
    pub fn acquire(self, m: &mut Machine<'_>, object: Id) -> Reply<Word> {
        if self.is_weak() {
            return m.task(async move |m| Weak::new(m, object).await.map(|Weak(variable)| variable)).cast();
        }
        match (self.is_strong(), self.0 & Self::COPY.0 != 0) {
            (true, true) => m.send_for(object, "copyWithZone:", Address::NULL),
            (true, false) => m.retain(object).cast(),
            (false, true) if self.owns_memory() => {
                m.task(async move |m| self.copy_struct(m, Address(object.0)).await).cast()
            }
            (false, _) => Reply::ready(object.0),
        }
    }

    /// Undoes [`Self::acquire`].
    pub fn relinquish(self, m: &mut Machine<'_>, stored: Word) -> Reply<()> {
        if self.is_weak() {
            Weak(Address(stored)).destroy(m).into()
        } else if self.is_strong() {
            m.release(Id(stored))
        } else if self.owns_memory() {
            m.rt.memory.free(Address(stored)).into()
        } else {
            Reply::ready(())
        }
    }

    /// The object, for the program to use. A weak one is autoreleased, or nil if it has died.
    pub fn load(self, m: &mut Machine<'_>, stored: Word) -> Reply<Id> {
        if !self.is_weak() {
            return Reply::ready(Id(stored));
        }
        m.task(async move |m| {
            let object = m.load_weak_retained(Address(stored)).await?;
            m.autorelease(object).await
        })
    }

    /// The object, without prolonging its life.
    pub fn peek(self, m: &Machine<'_>, stored: Word) -> Flow<Id> {
        if self.is_weak() { m.rt.memory.load_as(Address(stored)) } else { Ok(Id(stored)) }
    }
}

/// The first and the last of an entry's weak variables.
fn weak_variables((keys, values): (Options, Options), [key, value]: [Word; 2]) -> Option<[Address; 2]> {
    let (key, value) = (keys.is_weak().then_some(Address(key)), values.is_weak().then_some(Address(value)));
    Some([key.or(value)?, value.or(key)?])
}

/// A table is named by the object that owns it.
#[derive(Clone, Copy)]
pub struct Table(pub Id);

impl Table {
    pub fn set_options(self, m: &Machine<'_>, keys: Options, values: Options) -> Flow<()> {
        if keys.holds_structs() {
            return Err(Fault::Unmodelled("a table that compares structs".into()).into());
        }
        KEY_OPTIONS.set(m, self.0, keys.0)?;
        VALUE_OPTIONS.set(m, self.0, values.0)
    }

    /// The options of the keys, and those of the values.
    pub fn options(self, m: &Machine<'_>) -> Flow<(Options, Options)> {
        Ok((Options(KEY_OPTIONS.get(m, self.0)?), Options(VALUE_OPTIONS.get(m, self.0)?)))
    }

    /// Leaves out entries whose weak key or value has died.
    pub fn count(self, m: &Machine<'_>) -> Flow<u64> {
        let (keys, values) = self.options(m)?;
        if keys.is_weak() || values.is_weak() { Ok(m.rt.weak_row_count(self.0)) } else { COUNT.get(m, self.0) }
    }

    /// The keys of a table that holds them strongly, as a C array, and its length.
    pub fn key_column(self, m: &Machine<'_>) -> Flow<(Address, u64)> {
        Ok((self.address(m, Column::Key, 0)?, COUNT.get(m, self.0)?))
    }

    pub fn value_column(self, m: &Machine<'_>) -> Flow<(Address, u64)> {
        Ok((self.address(m, Column::Value, 0)?, COUNT.get(m, self.0)?))
    }

    pub async fn entries(self, m: &mut Machine<'_>) -> Flow<Vec<(Id, Id)>> {
        let mut entries = Vec::new();
        for index in 0..COUNT.get(m, self.0)? {
            entries.extend(self.entry(m, index).await?);
        }
        Ok(entries)
    }

    pub async fn keys(self, m: &mut Machine<'_>) -> Flow<Vec<Id>> {
        Ok(self.entries(m).await?.into_iter().map(|(key, _)| key).collect())
    }

    pub async fn first_key(self, m: &mut Machine<'_>) -> Flow<Id> {
        for index in 0..COUNT.get(m, self.0)? {
            if let Some((key, _)) = self.entry(m, index).await? {
                return Ok(key);
            }
        }
        Ok(NIL)
    }

    /// Calls `visit` with each key and its value until that gives true. It may change the table: an entry that it
    /// removes is passed over, and so is one that it adds. Both sides must be held strongly, or not at all.
    pub async fn walk(
        self,
        m: &mut Machine<'_>,
        visit: impl AsyncFn(&mut Machine<'_>, Id, Id) -> Flow<bool>,
    ) -> Flow<()> {
        for [key, _, hash] in self.rows(m)? {
            if let Some(value) = self.value_of_stored_key(m, key, hash)?
                && visit(m, Id(key), value).await?
            {
                break;
            }
        }
        Ok(())
    }

    /// Goes by address, since the key may have died.
    fn value_of_stored_key(self, m: &Machine<'_>, key: Word, hash: Word) -> Flow<Option<Id>> {
        let mut link = if COUNT.get(m, self.0)? == 0 { 0 } else { m.rt.memory.load_word(self.bucket(m, hash)?)? };
        while let Some(index) = link.checked_sub(1) {
            m.check_interrupt()?;
            if self.load(m, Column::Key, index)? == key {
                return self.load(m, Column::Value, index).map(|value| Some(Id(value)));
            }
            link = self.load(m, Column::Next, index)?;
        }
        Ok(None)
    }

    /// The stored key that equals `key`, and its value; or two nils.
    pub async fn get(self, m: &mut Machine<'_>, key: Id) -> Flow<(Id, Id)> {
        let Some(index) = self.find(m, key).await?.1 else { return Ok((NIL, NIL)) };
        Ok(self.entry(m, index).await?.unwrap_or_default())
    }

    /// The stored keys that equal any of `keys`, in the table's order. It must hold them strongly.
    pub async fn keys_among(self, m: &mut Machine<'_>, keys: Vec<Id>) -> Flow<Vec<Id>> {
        let mut indexes = BTreeSet::new();
        for key in keys {
            indexes.extend(self.find(m, key).await?.1);
        }
        indexes.into_iter().map(|index| self.load(m, Column::Key, index).map(Id)).collect()
    }

    /// An equal key that is there already stays, and so does its value unless this `replaces` it.
    pub async fn insert(self, m: &mut Machine<'_>, key: Id, value: Id, replaces: bool) -> Flow<()> {
        let ((keys, values), (hash, found)) = (self.options(m)?, self.find(m, key).await?);
        if found.is_some() && !replaces {
            return Ok(());
        }
        let value = values.acquire(m, value).await?;
        count_mutation(m, self.0)?;
        if let Some(index) = found {
            let old = self.load(m, Column::Value, index)?;
            self.end_row(m, (keys, values), [self.load(m, Column::Key, index)?, old]);
            self.store(m, Column::Value, index, value)?;
            self.begin_row(m, (keys, values), index)?;
            return values.relinquish(m, old).await;
        }
        let key = keys.acquire(m, key).await?;
        self.make_room(m).await?;
        let index = COUNT.get(m, self.0)?;
        self.place(m, index, [key, value, hash])?;
        self.begin_row(m, (keys, values), index)?;
        COUNT.set(m, self.0, index.wrapping_add(1))
    }

    pub async fn remove(self, m: &mut Machine<'_>, key: Id) -> Flow<()> {
        let (_, Some(index)) = self.find(m, key).await? else { return Ok(()) };
        self.remove_at(m, index).await
    }

    /// Removes the first entry that stores this value, however its key hashes now.
    pub async fn remove_value(self, m: &mut Machine<'_>, value: Id) -> Flow<()> {
        let Some(index) = self.rows(m)?.iter().position(|row| row[1] == value.0) else { return Ok(()) };
        self.remove_at(m, index as u64).await
    }

    /// Gives each entry the value that `value_of` has for its key. Neither side may be retained or weak.
    pub fn set_values(self, m: &Machine<'_>, value_of: impl Fn(Id) -> Word) -> Flow<()> {
        let set = |index| self.store(m, Column::Value, index, value_of(Id(self.load(m, Column::Key, index)?)));
        (0..COUNT.get(m, self.0)?).try_for_each(set)
    }

    /// Adds every entry of `source`, and replaces the values of keys that are there already.
    pub async fn insert_all_from(self, m: &mut Machine<'_>, source: Self) -> Flow<()> {
        for (key, value) in source.entries(m).await? {
            self.insert(m, key, value, true).await?;
        }
        Ok(())
    }

    /// Gives the memory back too.
    pub async fn clear(self, m: &mut Machine<'_>) -> Flow<()> {
        let (rows, (keys, values)) = (self.rows(m)?, self.options(m)?);
        count_mutation(m, self.0)?;
        self.replace_columns(m, Address::NULL, 0)?;
        rows.iter().for_each(|&[key, value, _]| self.end_row(m, (keys, values), [key, value]));
        for [key, value, _] in rows {
            keys.relinquish(m, key).await?;
            values.relinquish(m, value).await?;
        }
        Ok(())
    }

    /// What it retains: a set's members, or a dictionary's keys and values.
    pub fn holds(m: &Machine<'_>, owner: Id) -> Vec<Hold> {
        let (Ok(rows), Ok((keys, values))) = (Self(owner).rows(m), Self(owner).options(m)) else { return Vec::new() };
        let mut holds = Vec::new();
        for [key, value, _] in rows {
            let name = keys.peek(m, key).map(|key| string::summary(m, key).unwrap_or_else(|| format!("{key:#x}")));
            let (key, value) = (Id(key), Id(value));
            let role = if value.is_nil() { "member" } else { "key" };
            holds.extend(keys.is_strong().then(|| Hold { label: role.into(), object: key }));
            holds.extend(
                values.is_strong().then(|| Hold { label: format!("[{}]", name.unwrap_or_default()), object: value }),
            );
        }
        holds
    }

    fn address(self, m: &Machine<'_>, column: Column, index: u64) -> Flow<Address> {
        let word = CAPACITY.get(m, self.0)?.wrapping_mul(column as u64).wrapping_add(index);
        Ok(COLUMNS.get(m, self.0)? + word.wrapping_mul(8))
    }

    fn load(self, m: &Machine<'_>, column: Column, index: u64) -> Flow<Word> {
        m.rt.memory.load_word(self.address(m, column, index)?)
    }

    fn store(self, m: &Machine<'_>, column: Column, index: u64, word: Word) -> Flow<()> {
        m.rt.memory.store_word(self.address(m, column, index)?, word)
    }

    /// The stored key, the stored value and the hash.
    fn row(self, m: &Machine<'_>, index: u64) -> Flow<[Word; 3]> {
        Ok([self.load(m, Column::Key, index)?, self.load(m, Column::Value, index)?, self.load(m, Column::Hash, index)?])
    }

    fn rows(self, m: &Machine<'_>) -> Flow<Vec<[Word; 3]>> {
        (0..COUNT.get(m, self.0)?).map(|index| self.row(m, index)).collect()
    }

    fn is_live(self, m: &Machine<'_>, index: u64) -> Flow<bool> {
        let ([key, value, _], (keys, values)) = (self.row(m, index)?, self.options(m)?);
        let has_died = |options: Options, stored| Flow::Ok(options.is_weak() && options.peek(m, stored)? == NIL);
        Ok(!has_died(keys, key)? && !has_died(values, value)?)
    }

    /// Has the runtime count an entry with a weak side for as long as it lives.
    fn begin_row(self, m: &Machine<'_>, options: (Options, Options), index: u64) -> Flow<()> {
        if (options.0.is_weak() || options.1.is_weak()) && self.is_live(m, index)? {
            let [key, value, _] = self.row(m, index)?;
            weak_variables(options, [key, value]).inspect(|&variables| m.rt.add_weak_row(self.0, variables));
        }
        Ok(())
    }

    fn end_row(self, m: &Machine<'_>, options: (Options, Options), stored: [Word; 2]) {
        weak_variables(options, stored).inspect(|&[variable, _]| m.rt.end_weak_row(variable));
    }

    async fn entry(self, m: &mut Machine<'_>, index: u64) -> Flow<Option<(Id, Id)>> {
        let ([key, value, _], (keys, values)) = (self.row(m, index)?, self.options(m)?);
        let (key, value) = (keys.load(m, key).await?, values.load(m, value).await?);
        Ok((key != NIL && (value != NIL || !values.is_weak())).then_some((key, value)))
    }

    /// Where the chain for this hash starts. The multiplier spreads addresses, whose low bits are all zero.
    fn bucket(self, m: &Machine<'_>, hash: Word) -> Flow<Address> {
        let spread = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        self.address(m, Column::Bucket, spread % CAPACITY.get(m, self.0)?.max(1))
    }

    /// The key's hash, and the index of its entry.
    async fn find(self, m: &mut Machine<'_>, key: Id) -> Flow<(Word, Option<u64>)> {
        let keys = self.options(m)?.0;
        let hash = if keys.goes_by_address() { key.0 } else { m.send_for::<u64>(key, "hash", ()).await? };
        let mut link =
            if key == NIL || COUNT.get(m, self.0)? == 0 { 0 } else { m.rt.memory.load_word(self.bucket(m, hash)?)? };
        while let Some(index) = link.checked_sub(1) {
            m.check_interrupt()?;
            if self.load(m, Column::Hash, index)? == hash {
                let stored = keys.peek(m, self.load(m, Column::Key, index)?)?;
                let is_equal = match keys.function() {
                    _ if stored == key || stored == NIL => stored == key,
                    function if !function.is_null() => m.call(function, (stored, key, Address::NULL)).await?,
                    _ => !keys.goes_by_address() && are_equal(m, key, stored).await?,
                };
                if is_equal {
                    return Ok((hash, Some(index)));
                }
            }
            link = self.load(m, Column::Next, index)?;
        }
        Ok((hash, None))
    }

    fn place(self, m: &Machine<'_>, index: u64, [key, value, hash]: [Word; 3]) -> Flow<()> {
        let bucket = self.bucket(m, hash)?;
        let next = m.rt.memory.load_word(bucket)?;
        for (column, word) in [(Column::Key, key), (Column::Value, value), (Column::Hash, hash), (Column::Next, next)] {
            self.store(m, column, index, word)?;
        }
        m.rt.memory.store_word(bucket, index.wrapping_add(1))
    }

    /// Takes an entry out of its chain.
    fn unlink(self, m: &Machine<'_>, index: u64) -> Flow<[Word; 3]> {
        let row = self.row(m, index)?;
        let mut place = self.bucket(m, row[2])?;
        while let Some(linked) = m.rt.memory.load_word(place)?.checked_sub(1).filter(|&linked| linked != index) {
            m.check_interrupt()?;
            place = self.address(m, Column::Next, linked)?;
        }
        m.rt.memory.store_word(place, self.load(m, Column::Next, index)?).map(|()| row)
    }

    async fn remove_at(self, m: &mut Machine<'_>, index: u64) -> Flow<()> {
        let ([key, value, _], last) = (self.unlink(m, index)?, COUNT.get(m, self.0)?.saturating_sub(1));
        if index != last {
            self.place(m, index, self.unlink(m, last)?)?;
        }
        COUNT.set(m, self.0, last)?;
        count_mutation(m, self.0)?;
        let (keys, values) = self.options(m)?;
        self.end_row(m, (keys, values), [key, value]);
        keys.relinquish(m, key).await?;
        values.relinquish(m, value).await
    }

    /// As in Apple's, the strong half of a dead weak entry is let go only when the table is full.
    async fn make_room(self, m: &mut Machine<'_>) -> Flow<()> {
        let count = COUNT.get(m, self.0)?;
        if count < CAPACITY.get(m, self.0)? {
            return Ok(());
        }
        for index in (0..count).rev() {
            if index < COUNT.get(m, self.0)? && !self.is_live(m, index)? {
                self.remove_at(m, index).await?;
            }
        }
        let rows = self.rows(m)?;
        let capacity = (rows.len() as u64 * 2).max(2);
        self.replace_columns(m, m.rt.memory.allocate(capacity * COLUMN_COUNT * 8)?, capacity)?;
        COUNT.set(m, self.0, rows.len() as u64)?;
        (0..).zip(rows).try_for_each(|(index, row)| self.place(m, index, row))
    }

    fn replace_columns(self, m: &Machine<'_>, columns: Address, capacity: u64) -> Flow<()> {
        let old = COLUMNS.replace(m, self.0, columns)?;
        COUNT.set(m, self.0, 0)?;
        CAPACITY.set(m, self.0, capacity)?;
        if old.is_null() { Ok(()) } else { m.rt.memory.free(old) }
    }
}
