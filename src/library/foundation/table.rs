//! The hash table behind dictionaries, sets, NSMapTable and NSHashTable. It lives in the simulated heap.
//!
//! Entries are dense and in the order of insertion, except that a removal moves the last one into the gap. The
//! table is whole whenever the program's `hash`, `isEqual:`, `copyWithZone:` or `dealloc` runs.

use super::buffer::OWNER_FIELD;
use super::enumeration::count_mutation;
use super::string;
use crate::interp::Machine;
use crate::library::entry::Hold;
use crate::library::support::{Weak, are_equal, autorelease, field, release, retain, set_field, set_fields};
use crate::runtime::{Address, Flow, Id, NIL, Word};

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

const COLUMNS: u64 = 0;
const COUNT: u64 = 1;
const CAPACITY: u64 = 2;
const KEY_OPTIONS: u64 = 3;
const VALUE_OPTIONS: u64 = OWNER_FIELD + 1;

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

/// NSPointerFunctionsOptions: how one side of a table holds and compares its objects.
#[derive(Clone, Copy)]
pub struct Options(pub Word);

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

    fn goes_by_address(self) -> bool {
        self.0 & 0xff00 != 0
    }

    /// What the table stores to hold `object`. For a weak one, that is the address of a weak variable.
    pub fn acquire(self, m: &mut Machine<'_>, object: Id) -> Flow<Word> {
        if self.is_weak() {
            return Weak::new(m, object).map(|weak| weak.0);
        }
        match (self.is_strong(), self.0 & Self::COPY.0 != 0) {
            (true, true) => m.send(object, "copyWithZone:", &[0]),
            (true, false) => retain(m, object),
            (false, _) => Ok(object),
        }
    }

    pub fn relinquish(self, m: &mut Machine<'_>, stored: Word) -> Flow<()> {
        if self.is_weak() {
            Weak(stored).destroy(m)?;
        } else if self.is_strong() {
            release(m, stored)?;
        }
        Ok(())
    }

    /// The object, for the program to use. A weak one is autoreleased, or nil if it has died.
    pub fn load(self, m: &mut Machine<'_>, stored: Word) -> Flow<Id> {
        if self.is_weak() {
            m.rt.load_weak_retained(m, stored).and_then(|object| autorelease(m, object))
        } else {
            Ok(stored)
        }
    }

    /// The object, without prolonging its life.
    pub fn peek(self, m: &Machine<'_>, stored: Word) -> Flow<Id> {
        if self.is_weak() { m.rt.memory.load_word(stored) } else { Ok(stored) }
    }
}

/// Named by the object that owns it.
#[derive(Clone, Copy)]
pub struct Table(pub Id);

impl Table {
    pub fn set_options(self, m: &Machine<'_>, keys: Options, values: Options) -> Flow<()> {
        set_field(m, self.0, KEY_OPTIONS, keys.0)?;
        set_field(m, self.0, VALUE_OPTIONS, values.0)
    }

    /// Of the keys, and of the values.
    pub fn options(self, m: &Machine<'_>) -> Flow<(Options, Options)> {
        Ok((Options(field(m, self.0, KEY_OPTIONS)?), Options(field(m, self.0, VALUE_OPTIONS)?)))
    }

    /// Leaves out entries whose weak key or value has died.
    pub fn count(self, m: &Machine<'_>) -> Flow<u64> {
        let ((keys, values), count) = (self.options(m)?, field(m, self.0, COUNT)?);
        if !keys.is_weak() && !values.is_weak() {
            return Ok(count);
        }
        (0..count).try_fold(0, |live, index| Ok(live + u64::from(self.is_live(m, index)?)))
    }

    /// The keys of a table that holds them strongly, as a C array, and its length.
    pub fn key_column(self, m: &Machine<'_>) -> Flow<(Address, u64)> {
        Ok((self.address(m, Column::Key, 0)?, field(m, self.0, COUNT)?))
    }

    pub fn entries(self, m: &mut Machine<'_>) -> Flow<Vec<(Id, Id)>> {
        let mut entries = Vec::new();
        for index in 0..field(m, self.0, COUNT)? {
            entries.extend(self.entry(m, index)?);
        }
        Ok(entries)
    }

    pub fn keys(self, m: &mut Machine<'_>) -> Flow<Vec<Id>> {
        Ok(self.entries(m)?.into_iter().map(|(key, _)| key).collect())
    }

    pub fn first_key(self, m: &mut Machine<'_>) -> Flow<Id> {
        let first = (0..field(m, self.0, COUNT)?).find_map(|index| self.entry(m, index).transpose()).transpose()?;
        Ok(first.map_or(NIL, |(key, _)| key))
    }

    /// Calls `visit` with each key and its value until that gives true. It may change the table: an entry that it
    /// removes is passed over, and so is one that it adds. Both sides must be held strongly, or not at all.
    pub fn walk(
        self,
        m: &mut Machine<'_>,
        mut visit: impl FnMut(&mut Machine<'_>, Id, Id) -> Flow<bool>,
    ) -> Flow<Word> {
        for [key, _, hash] in self.rows(m)? {
            if let Some(value) = self.value_of_stored_key(m, key, hash)?
                && visit(m, key, value)?
            {
                break;
            }
        }
        Ok(0)
    }

    /// Goes by address, since the key may have died.
    fn value_of_stored_key(self, m: &Machine<'_>, key: Id, hash: Word) -> Flow<Option<Id>> {
        let mut link = if field(m, self.0, COUNT)? == 0 { 0 } else { m.rt.memory.load_word(self.bucket(m, hash)?)? };
        while let Some(index) = link.checked_sub(1) {
            m.check_interrupt()?;
            if self.load(m, Column::Key, index)? == key {
                return self.load(m, Column::Value, index).map(Some);
            }
            link = self.load(m, Column::Next, index)?;
        }
        Ok(None)
    }

    /// The stored key that equals `key`, and its value; or two nils.
    pub fn get(self, m: &mut Machine<'_>, key: Id) -> Flow<(Id, Id)> {
        let Some(index) = self.find(m, key)?.1 else { return Ok((NIL, NIL)) };
        Ok(self.entry(m, index)?.unwrap_or_default())
    }

    /// An equal key that is there already stays, and so does its value unless this `replaces` it.
    pub fn insert(self, m: &mut Machine<'_>, key: Id, value: Id, replaces: bool) -> Flow<Word> {
        let ((keys, values), (hash, found)) = (self.options(m)?, self.find(m, key)?);
        if found.is_some() && !replaces {
            return Ok(0);
        }
        let value = values.acquire(m, value)?;
        count_mutation(m, self.0)?;
        if let Some(index) = found {
            let old = self.load(m, Column::Value, index)?;
            self.store(m, Column::Value, index, value)?;
            return values.relinquish(m, old).map(|()| 0);
        }
        let key = keys.acquire(m, key)?;
        self.make_room(m)?;
        let index = field(m, self.0, COUNT)?;
        self.place(m, index, [key, value, hash])?;
        set_field(m, self.0, COUNT, index.wrapping_add(1)).map(|()| 0)
    }

    pub fn remove(self, m: &mut Machine<'_>, key: Id) -> Flow<Word> {
        self.find(m, key)?.1.map_or(Ok(()), |index| self.remove_at(m, index)).map(|()| 0)
    }

    /// Gives the memory back too.
    pub fn clear(self, m: &mut Machine<'_>) -> Flow<Word> {
        let (rows, (keys, values)) = (self.rows(m)?, self.options(m)?);
        count_mutation(m, self.0)?;
        self.replace_columns(m, 0, 0)?;
        for [key, value, _] in rows {
            keys.relinquish(m, key)?;
            values.relinquish(m, value)?;
        }
        Ok(0)
    }

    /// What it retains: a set's members, or a dictionary's keys and values.
    pub fn holds(m: &Machine<'_>, owner: Id) -> Vec<Hold> {
        let (Ok(rows), Ok((keys, values))) = (Self(owner).rows(m), Self(owner).options(m)) else { return Vec::new() };
        let mut holds = Vec::new();
        for [key, value, _] in rows {
            let name = keys.peek(m, key).map(|key| string::summary(m, key).unwrap_or_else(|| format!("{key:#x}")));
            let role = if value == NIL { "member" } else { "key" };
            holds.extend(keys.is_strong().then(|| Hold { label: role.into(), object: key }));
            holds.extend(
                values.is_strong().then(|| Hold { label: format!("[{}]", name.unwrap_or_default()), object: value }),
            );
        }
        holds
    }

    fn address(self, m: &Machine<'_>, column: Column, index: u64) -> Flow<Address> {
        let word = field(m, self.0, CAPACITY)?.wrapping_mul(column as u64).wrapping_add(index);
        Ok(field(m, self.0, COLUMNS)?.wrapping_add(word.wrapping_mul(8)))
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
        (0..field(m, self.0, COUNT)?).map(|index| self.row(m, index)).collect()
    }

    fn is_live(self, m: &Machine<'_>, index: u64) -> Flow<bool> {
        let ([key, value, _], (keys, values)) = (self.row(m, index)?, self.options(m)?);
        let has_died = |options: Options, stored| Flow::Ok(options.is_weak() && options.peek(m, stored)? == NIL);
        Ok(!has_died(keys, key)? && !has_died(values, value)?)
    }

    fn entry(self, m: &mut Machine<'_>, index: u64) -> Flow<Option<(Id, Id)>> {
        let ([key, value, _], (keys, values)) = (self.row(m, index)?, self.options(m)?);
        let (key, value) = (keys.load(m, key)?, values.load(m, value)?);
        Ok((key != NIL && (value != NIL || !values.is_weak())).then_some((key, value)))
    }

    /// Where the chain for this hash starts. The multiplier spreads addresses, whose low bits are all zero.
    fn bucket(self, m: &Machine<'_>, hash: Word) -> Flow<Address> {
        let spread = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        self.address(m, Column::Bucket, spread % field(m, self.0, CAPACITY)?.max(1))
    }

    /// The key's hash, and the index of its entry.
    fn find(self, m: &mut Machine<'_>, key: Id) -> Flow<(Word, Option<u64>)> {
        let keys = self.options(m)?.0;
        let hash = if keys.goes_by_address() { key } else { m.send(key, "hash", &[])? };
        let mut link = if key == NIL || field(m, self.0, COUNT)? == 0 {
            0
        } else {
            m.rt.memory.load_word(self.bucket(m, hash)?)?
        };
        while let Some(index) = link.checked_sub(1) {
            m.check_interrupt()?;
            if self.load(m, Column::Hash, index)? == hash {
                let stored = keys.peek(m, self.load(m, Column::Key, index)?)?;
                if stored == key || (stored != NIL && !keys.goes_by_address() && are_equal(m, key, stored)?) {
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

    fn remove_at(self, m: &mut Machine<'_>, index: u64) -> Flow<()> {
        let ([key, value, _], last) = (self.unlink(m, index)?, field(m, self.0, COUNT)?.saturating_sub(1));
        if index != last {
            self.place(m, index, self.unlink(m, last)?)?;
        }
        set_field(m, self.0, COUNT, last)?;
        count_mutation(m, self.0)?;
        let (keys, values) = self.options(m)?;
        keys.relinquish(m, key)?;
        values.relinquish(m, value)
    }

    /// As in Apple's, the strong half of a dead weak entry is let go only when the table is full.
    fn make_room(self, m: &mut Machine<'_>) -> Flow<()> {
        let count = field(m, self.0, COUNT)?;
        if count < field(m, self.0, CAPACITY)? {
            return Ok(());
        }
        for index in (0..count).rev() {
            if index < field(m, self.0, COUNT)? && !self.is_live(m, index)? {
                self.remove_at(m, index)?;
            }
        }
        let rows = self.rows(m)?;
        let capacity = (rows.len() as u64 * 2).max(2);
        self.replace_columns(m, m.rt.memory.allocate(capacity * COLUMN_COUNT * 8)?, capacity)?;
        set_field(m, self.0, COUNT, rows.len() as u64)?;
        (0..).zip(rows).try_for_each(|(index, row)| self.place(m, index, row))
    }

    fn replace_columns(self, m: &Machine<'_>, columns: Address, capacity: u64) -> Flow<()> {
        let old = field(m, self.0, COLUMNS)?;
        set_fields(m, self.0, &[columns, 0, capacity])?;
        if old == 0 { Ok(()) } else { m.rt.memory.free(old) }
    }
}
