//! The long form of the fault suite: `cargo test --test faults-long`.
//!
//! `SEED` picks the traffic and the faults, and `FAULTS` says how many.

#[path = "../support/mod.rs"]
pub mod support;

pub mod rig;

use std::env;

use rig::Rig;

fn main() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().expect(name));
    let mut rig = Rig::start(3, setting("SEED", 1));
    for _ in 0..setting("FAULTS", 100) {
        let fault = rig.random_fault();
        rig.inject(fault);
    }
    rig.finish();
}
