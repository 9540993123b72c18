//! The long form of the fault suite: `cargo test --test faults-long`.
//!
//! Up to three instances keep four lists from two topics of disordered traffic. Instances and brokers are
//! killed, frozen, restarted and rescaled, and results must resume after each fault. In the end three lists
//! must equal an undisturbed run and a naive model. The fourth is always at its page limit, and every view
//! that it lacks must be in the late topic.
//!
//! `SEED` picks the traffic and the faults, `FAULTS` says how many, and `BROKERS` on how many brokers.
//! `TEST_LOG_DIRECTORY` keeps the log of every process. The defaults want more than two cores; there, try
//! `BROKERS=1 FAULTS=12`.

#[path = "../support/mod.rs"]
pub mod support;

pub mod rig;

use std::env;

use rig::{Fault, Rig};

fn main() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().expect(name));
    let (mut rig, faults) =
        (Rig::start(setting("BROKERS", 3) as usize, setting("SEED", 1)), setting("FAULTS", 100));
    for number in 0..faults {
        // Even a short run has these.
        let fault = match number {
            1 => Fault::KillEachBroker,
            _ if number == (faults / 2).max(2) => Fault::LongOutage,
            _ => rig.random_fault(),
        };
        rig.inject(fault);
    }
    rig.finish();
}
