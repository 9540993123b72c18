//! The short form of the fault suite: each kind of fault once, on one broker.

#[path = "../support/mod.rs"]
pub mod support;

pub mod rig;

use rig::{Fault, Rig};

#[test]
fn results_equal_an_undisturbed_run_after_each_kind_of_fault() {
    let mut rig = Rig::start(1, 1);
    for fault in [
        Fault::ScaleTo(3),
        Fault::KillRanker,
        Fault::KillAny,
        Fault::FreezeRanker,
        Fault::FreezeAny,
        Fault::KillLeader,
        Fault::RollingRestart,
        Fault::RestartBroker,
        Fault::ScaleTo(1),
        Fault::KillRanker,
    ] {
        rig.inject(fault);
    }
    rig.finish();
}
