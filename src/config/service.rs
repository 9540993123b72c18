//! The settings of `run`, which `validate` and `reset` take too.

use super::http::HttpArgs;
use super::kafka::KafkaArgs;
use super::lists::Definition;
use super::logs::LogSettings;
use super::memory::service_overhead;
use super::problems::Problems;
use super::processing::{ProcessedList, Processing, ProcessingArgs};
use super::topics::TopicRoles;
use super::values::{OrOff, number, one_of, positive_span, start_from, topic_name};
use crate::engine::Span;
use crate::http;
use crate::kafka::Job;
use crate::service::{DEFAULT_LIST, List, Plan, StartFrom};
use crate::small_file::read_secret;

const GROUPED_RANKERS: u32 = 4;
const MAX_RANKERS: usize = 256;
const MAX_THREADS: usize = 64;

#[derive(Clone, Debug, clap::Args)]
pub struct ServiceArgs {
    #[command(flatten)]
    kafka: KafkaArgs,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    http: HttpArgs,
    #[command(flatten)]
    logs: LogSettings,
}

#[derive(Clone, Debug, clap::Args)]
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
#[derive(Clone, Debug, Default, clap::Args)]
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
    pub rankers: Option<usize>,
}

fn topic_or_off(text: &str) -> Result<OrOff<String>, String> {
    (text != "off").then(|| topic_name(text)).transpose()
}

fn commit_interval(text: &str) -> Result<Span, String> {
    Some(text.parse()?).filter(|&every| every <= Span::seconds(1)).ok_or_else(|| "must be at most 1s".into())
}

pub struct ServiceSettings {
    pub job: Job,
    pub http: Option<http::Settings>,
    pub logs: LogSettings,
}

impl ServiceArgs {
    pub fn resolve(&self, problems: &mut Problems) -> Option<ServiceSettings> {
        let args = &self.job;
        let connection = self.kafka.resolve_for_service(problems);
        let visitor_secret = problems.read("visitor-key-file", &args.visitor_key_file, read_secret);
        let plan = args.plan(&self.processing, problems);
        let lists =
            plan.as_ref().map(|plan| plan.lists.iter().map(|list| (&*list.name, &list.engine)).collect());
        let pages = plan.as_ref().map(|plan| &plan.view.pages);
        let (http, hide_file) = self.http.resolve(lists, pages, &self.processing, problems)?;
        let job = Job {
            connection: connection?,
            plan: plan?,
            threads: args.threads,
            until_caught_up: args.until_caught_up,
            replaces_input: args.replace_input,
            allows_lossy_topics: args.allow_lossy_topics,
            visitor_secret: visitor_secret.map(String::into_bytes),
            hide_file,
            embedded: false,
        };
        Some(ServiceSettings { job, http, logs: self.logs })
    }
}

impl JobArgs {
    fn plan(&self, processing: &ProcessingArgs, problems: &mut Problems) -> Option<Plan> {
        let definitions = processing.definitions(self.of_lists.clone(), problems);
        let mut roles = TopicRoles::new(&self.group, &definitions, problems);
        let inputs = roles.inputs(&self.input_topic, problems);
        let of_list = |list: &Definition| {
            problems.within(list.scope.as_ref(), |problems| {
                (roles.of_list(list, problems), rankers_of(list, problems))
            })
        };
        let (topics, rankers): (Vec<_>, Vec<_>) = definitions.iter().map(of_list).unzip();
        let late_topic = self.late_topic.clone().unwrap_or_else(|| Some(format!("{}.late", self.group)));
        late_topic.iter().for_each(|topic| roles.assign("late-topic", topic, "the late topic", problems));
        let Processing { view, lists } =
            processing.resolve_lists(&definitions, &rankers, service_overhead(self.threads), problems)?;

        let lists = lists.into_iter().zip(topics).enumerate().map(|(index, (list, topics))| {
            let ProcessedList { name, is_named, title, mut engine } = list;
            engine.rules.topics.clone_from(&inputs);
            let start_from = definitions[index].service.start_from;
            List { name, is_named, title, engine, start_from, rankers: rankers[index], topics }
        });
        let (group, lists) = (self.group.clone(), lists.collect());
        let [commit_every, snapshot_every] = [self.commit_every, self.snapshot_every].map(Span::as_duration);
        Some(Plan {
            group,
            inputs,
            late_topic,
            omits_late_records: self.late_record,
            view,
            lists,
            commit_every,
            snapshot_every,
        })
    }
}

fn rankers_of(list: &Definition, problems: &mut Problems) -> u32 {
    match (list.service.rankers, list.selection.group_by.is_some()) {
        (Some(rankers), true) => rankers as u32,
        (None, true) if list.name() == DEFAULT_LIST => GROUPED_RANKERS,
        (Some(2..), false) => {
            problems.add("rankers", "one ranking has one ranker; more need --group-by");
            1
        }
        _ => 1,
    }
}
