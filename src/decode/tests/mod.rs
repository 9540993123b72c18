//! Seeded property tests. Examples of each format and rule are in `tests/formats`.

mod json;
mod times;

use fastrand::Rng;

use super::invariants;

/// Runs `case` with each seed, and names the seed that fails.
pub fn for_seeds(count: u64, mut case: impl FnMut(&mut Rng)) {
    for seed in 0..count {
        let run = std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "failed with seed {seed}");
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Cuts, drops, repeats or replaces a few bytes.
pub fn damage(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..4));
        let with = match rng.u8(..8) {
            0 => return bytes.truncate(start),
            1 | 2 => Vec::new(),
            3 => bytes[start..end].repeat(2),
            4 => vec![rng.u8(..)],
            _ => vec![pick(rng, b"\"\\{}[]:,.-+/ \t\r\n09eEu%?#")],
        };
        bytes.splice(start..end, with);
    }
}

#[test]
fn damaged_records_keep_the_invariants() {
    let records = include_str!("../../../tests/formats/records.txt").lines();
    let samples = Vec::from_iter(records.chain(include_str!("../../../tests/formats/batches.txt").lines()));
    for_seeds(6000, |rng| {
        let mut text = [pick(rng, &samples), pick(rng, &samples)].join("\n").into_bytes();
        damage(rng, &mut text);
        invariants::check(rng.u8(..), &text);
    });
}
