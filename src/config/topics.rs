//! No topic of the service may play two roles. Lists may share their rankings topic, and their updates topic.

use std::collections::HashMap;

use super::lists::ListArgs;
use super::problems::Problems;
use super::values::topic_name;
use crate::service::{List, Plan};

const MAX_INPUTS: usize = 64;
const INTERNAL: &str = "an internal topic";

pub fn check(plan: &Plan, lists: &[ListArgs], problems: &mut Problems) {
    // The internal topics' names cannot be chosen, so they come first, and the group's name must make them valid.
    let stores = plan.lists.iter().flat_map(|list| [&list.topics.snapshots, &list.topics.partials]);
    // A list's name that is wrong has its own message.
    stores.clone().find(|topic| topic.len() > 249).map(|topic| problems.check("group", topic_name(topic)));
    let internal = stores.cloned().chain(Plan::question_topics(&plan.group));
    let mut roles: HashMap<_, _> = internal.map(|topic| (topic, INTERNAL)).collect();
    let mut assign = |flag, topic: &String, role, problems: &mut Problems| {
        let first = *roles.entry(topic.clone()).or_insert(role);
        if first != role {
            problems.add(flag, format!("{topic:?} is already {first}"));
        }
    };
    plan.inputs.iter().for_each(|topic| assign("input-topic", topic, "an input topic", problems));
    if plan.inputs.len() > MAX_INPUTS {
        problems
            .add("input-topic", format!("names {} topics, and the limit is {MAX_INPUTS}", plan.inputs.len()));
    }
    for (List { topics, engine, .. }, args) in plan.lists.iter().zip(lists) {
        problems.within(args.scope.as_ref(), |problems| {
            engine.rules.history.inspect(|_| assign("history", &topics.history, INTERNAL, problems));
            assign("rankings-topic", &topics.rankings, "a rankings topic", problems);
            assign("updates-topic", &topics.updates, "an updates topic", problems);
        });
    }
    plan.late_topic.iter().for_each(|topic| assign("late-topic", topic, "the late topic", problems));
}
