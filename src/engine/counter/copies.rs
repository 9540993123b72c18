//! Summing loses the order of rows. So that the first of an event's copies is the one that counts wherever a partial
//! ends, the later ones of a period go before that.

use foldhash::HashMap;

use super::{Draft, Unsealed};

/// Returns the rows that it has taken out of the drafts.
pub(super) fn take_copies(Unsealed { drafts, ids, .. }: &mut Unsealed) -> Vec<u32> {
    let views = drafts.iter().filter_map(|(draft, _)| match draft {
        Draft::Views { periods, rows, .. } if !ids.is_empty() => Some((periods, rows)),
        _ => None,
    });
    let (mut firsts, mut copies) = (HashMap::<u64, u32>::default(), Vec::new());
    for period in Vec::from_iter(views).chunk_by_mut(|a, b| a.0 == b.0).filter(|drafts| drafts.len() > 1) {
        // Rankers meet one draft's copies in order, so the largest is only compared with the others.
        period.sort_by_key(|(_, rows)| rows.len());
        firsts.clear();
        for (others, (_, rows)) in (0..period.len()).rev().zip(&*period) {
            for &row in *rows {
                let Some(&id @ 1..) = ids.get(row as usize) else { continue };
                if let Some(first) = firsts.get_mut(&id) {
                    copies.push(row.max(*first));
                    *first = row.min(*first);
                } else if others > 0 {
                    firsts.insert(id, row);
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
