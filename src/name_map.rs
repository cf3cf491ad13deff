//! A hash table of names that is built while objcrt is compiled, so that start-up spends nothing on it.
//!
//! It keeps the order of insertion. Its room is fixed, and one name too many is an error of the build.

/// `ROOM` is the most names that it can hold.
pub struct NameMap<V, const ROOM: usize> {
    rows: [Option<(&'static str, V)>; ROOM],
    count: usize,
    /// For each bucket its newest row, and for each row the next older one in its bucket.
    newest: [Option<u16>; ROOM],
    older: [Option<u16>; ROOM],
}

impl<V: Copy, const ROOM: usize> NameMap<V, ROOM> {
    pub const fn new() -> Self {
        const { assert!(ROOM <= 1 << 16) };
        Self { rows: [None; ROOM], count: 0, newest: [None; ROOM], older: [None; ROOM] }
    }

    /// A name that is here already keeps its place, and takes the new value.
    pub const fn insert(&mut self, name: &'static str, value: V) {
        let place = self.place_for(name);
        self.rows[place] = Some((name, value));
    }

    /// Adds the name only if it is new, and says whether it was.
    pub const fn insert_if_new(&mut self, name: &'static str, value: V) -> bool {
        let place = self.place_for(name);
        let is_new = self.rows[place].is_none();
        if is_new {
            self.rows[place] = Some((name, value));
        }
        is_new
    }

    /// The name's row, which is a new and empty one if it had none.
    const fn place_for(&mut self, name: &str) -> usize {
        let bucket = hash(name) % ROOM;
        let mut next = self.newest[bucket];
        while let Some(place) = next {
            if matches!(self.rows[place as usize], Some((known, _)) if is_same(known, name)) {
                return place as usize;
            }
            next = self.older[place as usize];
        }
        assert!(self.count < ROOM, "this table of names is full: double its room");
        self.older[self.count] = self.newest[bucket];
        self.newest[bucket] = Some(self.count as u16);
        self.count += 1;
        self.count - 1
    }

    /// The name's place in the order of insertion, and its value.
    pub fn get_with_place(&self, name: &str) -> Option<(usize, &V)> {
        let mut next = self.newest[hash(name) % ROOM];
        loop {
            let place = usize::from(next?);
            match &self.rows[place] {
                Some((known, value)) if *known == name => return Some((place, value)),
                _ => next = self.older[place],
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<&V> {
        self.get_with_place(name).map(|(_, value)| value)
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&&'static str, &V)> {
        self.rows[..self.count].iter().flatten().map(|(name, value)| (name, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &&'static str> {
        self.iter().map(|(name, _)| name)
    }
}

/// It reads only a name's length and its two ends, since the compiler runs loops slowly.
const fn hash(name: &str) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let bytes = name.as_bytes();
    let (start, end) = match (bytes.first_chunk(), bytes.last_chunk(), bytes) {
        (Some(start), Some(end), _) => (u64::from_le_bytes(*start), u64::from_le_bytes(*end)),
        (.., [first, second, .., third, last]) => (u32::from_le_bytes([*first, *second, *third, *last]) as u64, 0),
        (.., [first, .., last]) => (*first as u64, *last as u64),
        _ => (0, 0),
    };
    let mixed = start.wrapping_add(bytes.len() as u64).wrapping_mul(GOLDEN_RATIO).rotate_left(32) ^ end;
    (mixed.wrapping_mul(GOLDEN_RATIO) >> 48) as usize
}

/// `==` on text cannot be used in a constant.
const fn is_same(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    while let ([one, left_rest @ ..], [other, right_rest @ ..]) = (left, right) {
        if *one != *other {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;

    use super::*;

    #[test]
    fn it_answers_as_an_index_map_does() {
        let mut random = fastrand::Rng::with_seed(1);
        // Names of two letters often share their ends, or start with one another.
        let name = |_| &*(0..random.usize(..20)).map(|_| ['a', 'é'][random.usize(..5) / 4]).collect::<String>().leak();
        let names: Vec<&'static str> = (0..400).map(name).collect();
        let (mut ours, mut theirs) = (NameMap::<usize, 256>::new(), IndexMap::new());
        for (value, &name) in names[..256].iter().enumerate() {
            if value % 2 == 0 {
                ours.insert(name, value);
                theirs.insert(name, value);
            } else {
                assert_eq!(ours.insert_if_new(name, value), !theirs.contains_key(name));
                theirs.entry(name).or_insert(value);
            }
        }
        assert!(ours.iter().eq(&theirs));
        for name in names {
            assert_eq!(ours.get_with_place(name), theirs.get_full(name).map(|(place, _, value)| (place, value)));
        }
    }
}
