//! The real sessions under seeded schedules of crashes, zombies, ambiguous commits, expired offsets, damaged
//! snapshots and changes of configuration, with Kafka reduced to what it promises.
//!
//! `audit` checks every transaction as it commits, and the results in the end against the naive model.
//!
//! The quick form has fixed seeds, and must reach every `mark!`. `SCHEDULES=100000` is the long form, with
//! seeds that no earlier run had. `TEST_SEED` replays one schedule.

mod audit;
mod cluster;
mod scenario;
mod undisturbed;
mod world;

use std::panic::catch_unwind;
use std::thread;

use fastrand::Rng;

use self::scenario::{Kind, Scenario};
use crate::mark::tests::{REACHED, assert_all_are_among};

const QUICK_SCHEDULES: u64 = 200;

#[test]
fn every_schedule_is_exactly_once() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let fresh = fastrand::u64(QUICK_SCHEDULES..1 << 62);
    let seeds = match (number("TEST_SEED"), number("SCHEDULES")) {
        (Some(seed), _) => return simulate(seed),
        (None, Some(count)) => fresh..fresh + count,
        (None, None) => 0..QUICK_SCHEDULES,
    };
    let threads = thread::available_parallelism().unwrap().get();
    let run = |thread| {
        seeds.clone().skip(thread).step_by(threads).for_each(simulate);
        REACHED.take()
    };
    let reached = thread::scope(|scope| {
        let running = Vec::from_iter((0..threads).map(|thread| scope.spawn(move || run(thread))));
        running.into_iter().flat_map(|thread| thread.join().expect("a schedule failed")).collect()
    });
    if seeds.start == 0 {
        assert_all_are_among(&reached);
    }
}

fn simulate(seed: u64) {
    let kind = match seed % 51 {
        0 => Kind::Backlog,
        1..18 => Kind::Wild,
        _ => Kind::Exact,
    };
    let outcome = catch_unwind(|| {
        let mut rng = Rng::with_seed(seed);
        world::simulate(&Scenario::random(kind, &mut rng), rng);
    });
    assert!(outcome.is_ok(), "a schedule of kind {kind:?} failed; TEST_SEED={seed} replays it");
}

fn pick<T, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    rng.choice(choices).unwrap()
}
