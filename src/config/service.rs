//! The settings of `run`, which `validate` and `reset` take too.

use std::collections::{HashMap, HashSet};

use tracing::Level;

use super::http::HttpArgs;
use super::kafka::KafkaArgs;
use super::lists::{self, ListArgs};
use super::memory;
use super::problems::{Problems, WrongSettings};
use super::processing::{ProcessedList, Processing, ProcessingArgs};
use super::values::{OrOff, positive_span, start_from, topic_name};
use crate::engine::Span;
use crate::flags::{from_flags, number, one_of};
use crate::kafka::Job;
use crate::service::{DEFAULT_LIST, List, ListTopics, Plan, StartFrom};
use crate::small_file::read_secret;

const GROUPED_RANKERS: u32 = 4;
const MAX_INPUTS: usize = 64;
const MAX_RANKERS: u32 = 256;
const MAX_THREADS: usize = 64;

#[derive(clap::Args)]
pub struct ServiceArgs {
    #[command(flatten)]
    kafka: KafkaArgs,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    pub http: HttpArgs,

    /// Format of the logs on standard error
    #[arg(long = "log-format", value_name = "text|json", default_value = "text", help_heading = "Logs")]
    #[arg(action = clap::ArgAction::Set, value_parser = one_of([("text", false), ("json", true)]))]
    pub logs_json: bool,

    /// Least severe level that is logged: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info", help_heading = "Logs", value_parser = log_level)]
    pub log_level: Level,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Service")]
struct JobArgs {
    /// Consumer group, and the prefix of every internal topic, group and transactional ID
    #[arg(long, value_name = "NAME", default_value = "hotpages", value_parser = topic_name)]
    group: String,

    /// Topics of page views, which together are the input; repeatable
    #[arg(long, value_name = "TOPIC,...", default_value = "page-views")]
    #[arg(value_delimiter = ',', value_parser = |name: &str| topic_name(name.trim()))]
    input_topic: Vec<String>,

    #[command(flatten)]
    of_lists: ServiceKeys,

    /// Topic for late and rejected records, or `off` to only count them [default: <group>.late]
    #[arg(long, value_name = "TOPIC|off", value_parser = topic_or_off)]
    late_topic: Option<OrOff<String>>,

    /// Whether the late topic gets a copy of each input record, or only its place in the input
    #[arg(long, value_name = "copy|omit", default_value = "copy", action = clap::ArgAction::Set)]
    #[arg(value_parser = one_of([("copy", false), ("omit", true)]))]
    late_record: bool,

    /// Go on from the group's state although it has counted none of the input topics
    #[arg(long)]
    replace_input: bool,

    /// Run although Kafka may delete records that are needed, as from a compacted input topic
    #[arg(long)]
    allow_lossy_topics: bool,

    /// Exit once the input that is there at the start is processed and its results are committed
    #[arg(long)]
    until_caught_up: bool,

    /// Shortest time between a counter's transactions, up to 1s; results trail their cause by up to this
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = commit_interval)]
    commit_every: Span,

    /// Longest time between snapshots; heavy traffic causes them sooner
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = positive_span)]
    snapshot_every: Span,

    /// Threads that share this instance's input partitions; each can keep about two cores busy
    #[arg(long, value_name = "N", default_value = "1", value_parser = number(1..=MAX_THREADS))]
    threads: usize,

    /// File with the secret that keys the hash of visitors [default: derived from the cluster and the group]
    #[arg(long, value_name = "FILE")]
    visitor_key_file: Option<String>,
}

// Those that a list can override.
#[derive(Clone, Default, clap::Args)]
pub struct ServiceKeys {
    /// What the live page calls the list [default: made from its settings]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,

    /// Topic for rankings [default: <group>.rankings]
    #[arg(long, value_name = "TOPIC", value_parser = topic_name)]
    pub rankings_topic: Option<String>,

    /// Topic for updates [default: <group>.updates]
    #[arg(long, value_name = "TOPIC", value_parser = topic_name)]
    pub updates_topic: Option<String>,

    /// Where a new group or list starts: earliest, latest, a time or a duration ago [default: earliest; for an added list, one window back]
    #[arg(long, value_name = "WHEN", value_parser = start_from)]
    pub start_from: Option<StartFrom>,

    /// Rankers that share the groups of --group-by, fixed when the internal topics are created [default: 4; for a list other than default, 1]
    #[arg(long, value_name = "N", value_parser = number(1..=MAX_RANKERS))]
    pub rankers: Option<u32>,
}

fn log_level(text: &str) -> Result<Level, String> {
    text.trim().parse().map_err(|_| format!("{text:?} is not one of error, warn, info, debug, trace"))
}

fn topic_or_off(text: &str) -> Result<OrOff<String>, String> {
    (text != "off").then(|| topic_name(text)).transpose()
}

fn commit_interval(text: &str) -> Result<Span, String> {
    Some(text.parse()?).filter(|&every| every <= Span::seconds(1)).ok_or_else(|| "must be at most 1s".into())
}

impl ServiceArgs {
    /// The other settings have their defaults, and `lists` is the default of that setting.
    pub fn of_demo(mut processing: ProcessingArgs, http: HttpArgs, lists: &str) -> Self {
        processing.lists.get_or_insert_with(|| lists::parse(lists).expect("the built-in lists are valid"));
        Self { processing, http, ..from_flags(&[]) }
    }

    /// It completes `http` too.
    pub fn resolve(&mut self, mut problems: Problems) -> Result<Job, WrongSettings> {
        let (args, connection) = (&self.job, self.kafka.resolve(&mut problems));
        // The service makes every kind of client, so the properties must suit them all.
        let connection = connection.filter(|it| problems.check("kafka-option", it.prove()).is_some());
        let secret = args.visitor_key_file.as_deref().map(read_secret);
        let secret = secret.and_then(|secret| problems.check("visitor-key-file", secret));
        let plan = args.plan(&self.processing, &mut problems);
        self.http.access.public_rules.tails = self.processing.pages.chosen_tails();
        Ok(Job {
            hide_file: self.http.resolve(&plan, &mut problems),
            connection: problems.finish(connection)?,
            plan,
            threads: args.threads,
            until_caught_up: args.until_caught_up,
            replaces_input: args.replace_input,
            allows_lossy_topics: args.allow_lossy_topics,
            visitor_secret: secret.map(String::into_bytes),
            embedded: false,
        })
    }
}

impl JobArgs {
    fn plan(&self, processing: &ProcessingArgs, problems: &mut Problems) -> Plan {
        let given = processing.lists(self.of_lists.clone(), problems);
        let all_rankers = given.iter().map(rankers).sum();
        let memory = memory::budget(processing.max_memory, Some(self.threads), all_rankers, problems);
        let Processing { view, lists } = processing.resolve_lists(&given, &memory, problems);
        let (mut inputs, mut seen) = (self.input_topic.clone(), HashSet::new());
        inputs.retain(|topic| seen.insert(topic.clone()));
        let list = |(ProcessedList { name, is_named, title, mut engine }, args): (_, &ListArgs)| {
            let ServiceKeys { rankings_topic, updates_topic, start_from, .. } = args.service.clone();
            let (rankers, mut topics) = (rankers(args), ListTopics::of(&self.group, &name));
            if args.service.rankers > Some(rankers) {
                let problem = "one ranking has one ranker; more need --group-by";
                problems.within(args.scope.as_ref(), |problems| problems.add("rankers", problem));
            }
            topics.rankings = rankings_topic.unwrap_or(topics.rankings);
            topics.updates = updates_topic.unwrap_or(topics.updates);
            engine.rules.topics.clone_from(&inputs);
            List { name, is_named, title, engine, start_from, rankers, topics }
        };
        let plan = Plan {
            lists: lists.into_iter().zip(&given).map(list).collect(),
            group: self.group.clone(),
            inputs,
            late_topic: self.late_topic.clone().unwrap_or_else(|| Some(format!("{}.late", self.group))),
            omits_late_records: self.late_record,
            view,
            commit_every: self.commit_every.as_duration(),
            snapshot_every: self.snapshot_every.as_duration(),
        };
        check_topics(&plan, &given, problems);
        plan
    }
}

fn rankers(list: &ListArgs) -> u32 {
    let usual = if list.name() == DEFAULT_LIST { GROUPED_RANKERS } else { 1 };
    if list.selection.group_by.is_some() { list.service.rankers.unwrap_or(usual) } else { 1 }
}

/// No topic may play two roles. Lists may share their rankings topic, and their updates topic.
fn check_topics(plan: &Plan, lists: &[ListArgs], problems: &mut Problems) {
    const INTERNAL: &str = "an internal topic";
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
        let problem = format!("names {} topics, and the limit is {MAX_INPUTS}", plan.inputs.len());
        problems.add("input-topic", problem);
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
