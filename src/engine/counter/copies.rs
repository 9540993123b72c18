//! Summing loses the order of rows. So that the first of an event's copies is the one that counts wherever a partial
//! ends, the later ones of a period go before that.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{Draft, Unsealed};

/// Returns the rows that it has taken out of the drafts.
pub(super) fn take_copies(Unsealed { drafts, ids, .. }: &mut Unsealed) -> Vec<u32> {
    let (hasher, mut firsts, mut period, mut copies) =
        (RandomState::default(), HashTable::new(), None, Vec::new());
    let id_of = |row: u32| ids.get(row as usize).copied().unwrap_or(0);
    for (draft, _) in drafts.iter().filter(|_| !ids.is_empty()) {
        let Draft::Views { periods, rows, .. } = draft else { continue };
        if period.replace(periods) != Some(periods) {
            firsts.clear();
        }
        firsts.reserve(rows.len(), |&first| hasher.hash_one(id_of(first)));
        for (row, id) in rows.iter().map(|&row| (row, id_of(row))).filter(|&(_, id)| id != 0) {
            match firsts.entry(
                hasher.hash_one(id),
                |&first| id_of(first) == id,
                |&first| hasher.hash_one(id_of(first)),
            ) {
                Entry::Vacant(vacant) => _ = vacant.insert(row),
                Entry::Occupied(mut first) => {
                    copies.push(row.max(*first.get()));
                    *first.get_mut() = row.min(*first.get());
                }
            }
        }
    }
    if !copies.is_empty() {
        let mut is_copy = vec![false; ids.len()];
        copies.iter().for_each(|&row| is_copy[row as usize] = true);
        for (draft, _) in drafts {
            if let Draft::Views { rows, .. } = draft {
                rows.retain(|&row| is_copy.get(row as usize) != Some(&true));
            }
        }
    }
    copies
}
