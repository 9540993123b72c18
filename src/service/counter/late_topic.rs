//! Writes what the counters set aside.

use super::unpublished::Unpublished;
use crate::counting::{Outcome, SetAside};
use crate::mark::mark;
use crate::output::Source;
use crate::output::json::JsonWriter;
use crate::service::{Deployment, Destination, Transaction};
use crate::telemetry::Throttle;

pub struct LateTopic<'a> {
    deployment: &'a Deployment<'a>,
    json: JsonWriter,
    complaints: Throttle,
}

/// One view's place in the input.
#[derive(Clone, Copy)]
pub struct Place<'p> {
    pub topic: &'p str,
    pub partition: u32,
    pub offset: i64,
    /// Among the views of its record.
    pub index: usize,
    /// A list that is catching up is reading it, so the others have done so before.
    pub is_reread: bool,
}

impl<'a> LateTopic<'a> {
    pub fn new(deployment: &'a Deployment<'a>) -> Self {
        Self { deployment, json: deployment.plan.json_writer(), complaints: Throttle::default() }
    }

    #[cold]
    pub fn write(
        &mut self,
        set_aside: &SetAside<'_>,
        Place { topic, partition, offset, index, is_reread }: Place<'_>,
        transaction: &mut Transaction<'a>,
        unpublished: &mut Unpublished,
    ) {
        let (reason, lists, count) = match *set_aside {
            SetAside::Late(late) => (Outcome::WindowClosed, late.lists, &mut unpublished.late_records),
            SetAside::Rejected(rejected) if is_reread && rejected.lists.is_empty() => {
                mark!("a list that catches up passes an unreadable record");
                return;
            }
            SetAside::Rejected(rejected) => {
                if let Some(suppressed) = self.complaints.pass() {
                    let (reason, detail) = (rejected.reason.name(), rejected.detail);
                    tracing::warn!(topic, partition, offset, reason, ?detail, suppressed, "record rejected");
                }
                (rejected.reason, rejected.lists, &mut unpublished.rejected_records)
            }
        };
        let plan = self.deployment.plan;
        let Some(late_topic) = &plan.late_topic else { return };
        // A compacted topic refuses a record without a key, and keeps all whose keys differ.
        let list = lists.iter().next().map_or("", |list| &plan.lists[list].name);
        let key = format!("{topic}/{partition}/{offset}/{index}/{}/{list}", reason.name());
        let source = Source::Kafka { topic, partition, offset };
        let destination = Destination { topic: late_topic, partition: None };
        transaction.push(destination, &[&key], |out| self.json.set_aside(out, set_aside, source, 0));
        *count += 1;
    }
}
