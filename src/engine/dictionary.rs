//! Numbers for texts, so that each is hashed and compared once however many lists use it.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::names::Names;
use super::prefetch::{LOOK_AHEAD, prefetch, prefetch_slots};
use super::same::same;

/// The most values that a field may have.
pub const MAX_VALUES: usize = 100;
/// A set's places in both tables, and its allocation.
const SET_BYTES: usize = 128;

/// It stands for a text, or for a set of them whose first is its text. It means nothing outside its dictionary, or
/// once that is cleared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TextId(u32);

impl TextId {
    pub const EMPTY: Self = Self(0);
    /// Another empty text, for an answer that is not "missing".
    pub const PRESENT: Self = Self(1);
    const NONE: Self = Self(u32::MAX);
}

#[derive(Debug)]
pub struct Dictionary {
    texts: Names,
    index: HashTable<Entry>,
    hasher: RandomState,
    longest: usize,
    sets: HashMap<TextId, Arc<[TextId]>>,
    set_ids: HashMap<Arc<[TextId]>, TextId>,
    set_bytes: usize,
}

/// With the text's place, which saves a cache miss on the way to it.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    hash: u32,
    id: TextId,
    start: u32,
    end: u32,
}

impl Entry {
    fn is(&self, text: &str, texts: &Names) -> bool {
        same(&texts.text().as_bytes()[self.start as usize..self.end as usize], text.as_bytes())
    }
}

impl Default for Dictionary {
    fn default() -> Self {
        let (texts, index, hasher, longest, sets, set_ids, set_bytes) = Default::default();
        let mut dictionary = Self { texts, index, hasher, longest, sets, set_ids, set_bytes };
        dictionary.clear();
        dictionary
    }
}

impl Dictionary {
    #[inline]
    pub fn get(&self, id: TextId) -> &str {
        self.texts.get(id.0)
    }

    pub fn len_of(&self, id: TextId) -> usize {
        self.texts.range(id.0).len()
    }

    pub fn spell(&self, ids: &[TextId]) -> Names {
        let mut names = Names::with_capacity(ids.len(), ids.iter().map(|&id| self.len_of(id)).sum());
        for (index, &id) in ids.iter().enumerate() {
            ids.get(index + LOOK_AHEAD).into_iter().for_each(|later| self.texts.prefetch(later.0));
            names.push(self.get(id));
        }
        names
    }

    pub fn add(&mut self, text: &str) -> TextId {
        self.add_hashed(text, short_hash(&self.hasher, 0, text))
    }

    /// Appends the id of each text. In `add`, each of a text's cache misses waits for the one before; in these
    /// short loops, those of many texts overlap.
    pub fn add_all(&mut self, texts: &Names, ids: &mut Vec<TextId>) {
        for start in (0..texts.len()).step_by(LOOK_AHEAD) {
            let (mut wanted, mut guesses) = ([("", 0); LOOK_AHEAD], [Entry::default(); LOOK_AHEAD]);
            let wanted = &mut wanted[..LOOK_AHEAD.min(texts.len() - start)];
            for (index, wanted) in (start as u32..).zip(&mut *wanted) {
                let text = texts.get(index);
                *wanted = (text, short_hash(&self.hasher, 0, text));
            }
            prefetch_slots(&self.index, wanted.iter().map(|&(_, hash)| hash));
            for (&(_, hash), guess) in wanted.iter().zip(&mut guesses) {
                *guess =
                    self.index.find(widen(hash), |entry| entry.hash == hash).copied().unwrap_or_default();
                prefetch(self.texts.text().as_ptr().wrapping_add(guess.start as usize));
                prefetch(self.texts.text().as_ptr().wrapping_add(guess.end as usize));
            }
            ids.extend(wanted.iter().zip(&guesses).map(|(&(text, hash), guess)| {
                if guess.is(text, &self.texts) { guess.id } else { self.add_hashed(text, hash) }
            }));
        }
    }

    /// One id for these values, less the empty and the repeated. More than `MAX_VALUES` stay as they are.
    pub fn add_set(&mut self, values: &mut Vec<TextId>) -> TextId {
        for at in (0..if values.len() > MAX_VALUES { 0 } else { values.len() }).rev() {
            if values[at] == TextId::EMPTY || values[..at].contains(&values[at]) {
                values.remove(at);
            }
        }
        let [first, _, ..] = values[..] else { return values.first().copied().unwrap_or(TextId::EMPTY) };
        self.set_ids.get(&values[..]).copied().unwrap_or_else(|| {
            let (text, values) = (self.get(first).to_owned(), Arc::<[_]>::from(&values[..]));
            let id = TextId(self.texts.push(&text));
            self.set_bytes += SET_BYTES + size_of_val(&*values);
            self.sets.insert(id, values.clone());
            self.set_ids.insert(values, id);
            id
        })
    }

    pub fn has_sets(&self) -> bool {
        !self.sets.is_empty()
    }

    /// Those of a set, or else the id itself.
    pub fn values<'a>(&'a self, id: &'a TextId) -> &'a [TextId] {
        self.sets.get(id).map_or(std::slice::from_ref(id), |values| values)
    }

    pub fn texts<'a>(&'a self, id: &'a TextId) -> impl Iterator<Item = &'a str> {
        self.values(id).iter().map(|&value| self.get(value))
    }

    /// For a text that is often the one which it was made from.
    pub fn add_unless_it_is(&mut self, likely: TextId, text: &str) -> TextId {
        let is_it = !text.is_empty() && self.get(likely) == text && !self.sets.contains_key(&likely);
        if is_it { likely } else { self.add(text) }
    }

    /// The places of the ids that have a text of more than so many bytes.
    pub fn longer_than(&self, bytes: usize, ids: &[TextId]) -> impl Iterator<Item = usize> {
        let is_long = move |&at: &usize| self.values(&ids[at]).iter().any(|&id| self.len_of(id) > bytes);
        (0..if self.longest > bytes { ids.len() } else { 0 }).filter(is_long)
    }

    pub fn bytes(&self) -> usize {
        self.texts.text().len()
            + (size_of::<u32>() + 2 * size_of::<Entry>()) * self.texts.len()
            + self.set_bytes
    }

    pub fn clear(&mut self) {
        self.texts.clear();
        self.index.clear();
        self.sets.clear();
        self.set_ids.clear();
        (self.longest, self.set_bytes) = (0, 0);
        self.add("");
        self.texts.push("");
    }

    fn add_hashed(&mut self, text: &str, hash: u32) -> TextId {
        let is_it = |entry: &Entry| entry.hash == hash && entry.is(text, &self.texts);
        let entry = self.index.entry(widen(hash), is_it, |entry| widen(entry.hash)).or_insert_with(|| {
            let start = self.texts.text().len() as u32;
            self.longest = self.longest.max(text.len());
            Entry { hash, id: TextId(self.texts.push(text)), start, end: start + text.len() as u32 }
        });
        entry.get().id
    }
}

/// Kept beside an entry, so that growing a table and most misses touch no text.
pub(super) fn short_hash(hasher: &RandomState, scope: u32, text: &str) -> u32 {
    let mut hasher = hasher.build_hasher();
    hasher.write(text.as_bytes());
    hasher.write_u32(scope);
    hasher.finish() as u32
}

/// A table takes a position from the low bits and a tag from the high ones.
pub(super) fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Remembers what follows from two texts, or from one and `EMPTY`. Mostly the first decides the second, as a
/// page does its section, and then a lookup is an index into an array.
#[derive(Debug, Default)]
pub struct Memo<T> {
    /// For each first text, the second that it was first seen with.
    usual: Vec<(TextId, T)>,
    filled: Vec<TextId>,
    others: HashMap<(TextId, TextId), T>,
}

impl<T: Copy + Default> Memo<T> {
    #[inline]
    pub fn get(&mut self, first: TextId, second: TextId, compute: impl FnOnce() -> T) -> T {
        match self.usual.get(first.0 as usize) {
            Some(&(usual, value)) if usual == second => value,
            Some((TextId::NONE, _)) | None => self.fill(first, second, compute),
            Some(_) => *self.others.entry((first, second)).or_insert_with(compute),
        }
    }

    #[inline(never)]
    fn fill(&mut self, first: TextId, second: TextId, compute: impl FnOnce() -> T) -> T {
        let (index, value) = (first.0 as usize, compute());
        if index >= self.usual.len() {
            self.usual.resize((index + 1).next_multiple_of(256), (TextId::NONE, T::default()));
        }
        self.usual[index] = (second, value);
        self.filled.push(first);
        value
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.usual[..])
            + size_of_val(&self.filled[..])
            + 2 * (8 + size_of::<T>()) * self.others.len()
    }

    /// Costs as much as was remembered, however many texts there are.
    pub fn clear(&mut self) {
        self.filled.drain(..).for_each(|first| self.usual[first.0 as usize].0 = TextId::NONE);
        self.others.clear();
    }
}
