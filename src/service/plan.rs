//! What the service is asked to do, and the names that follow from it.

use std::time::Duration;

use crate::engine::{self, Span, Timestamp, Windows};
use crate::output::json::JsonWriter;
use crate::{output, view};

/// The one list of a configuration without `lists`.
pub const DEFAULT_LIST: &str = "default";

#[derive(Clone, Debug)]
pub struct Plan {
    pub group: String,
    /// Never empty, and no topic twice.
    pub inputs: Vec<String>,
    pub late_topic: Option<String>,
    /// The late topic then has only each record's place in the input.
    pub omits_late_records: bool,
    pub view: view::Settings,
    /// In the order of `view.lists`, and never empty.
    pub lists: Vec<List>,
    pub commit_every: Duration,
    pub snapshot_every: Duration,
}

#[derive(Clone, Debug)]
pub struct List {
    pub name: String,
    /// Whether `lists` is set, so that results and metrics carry the name.
    pub is_named: bool,
    pub title: Option<String>,
    pub engine: engine::Settings,
    /// `None` if it is set nowhere.
    pub start_from: Option<StartFrom>,
    /// Partitions for the internal topics, should they need creating.
    pub rankers: u32,
    pub topics: ListTopics,
}

#[derive(Clone, Debug)]
pub struct ListTopics {
    pub rankings: String,
    pub updates: String,
    pub partials: String,
    pub snapshots: String,
    /// Only used with `--history`.
    pub history: String,
}

/// In the order of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StartFrom {
    Earliest,
    Time(Timestamp),
    Latest,
}

impl List {
    pub const MAX_NAME_BYTES: usize = 40;

    /// `None` where lists have no names.
    pub fn shown_name(&self) -> Option<&str> {
        self.is_named.then_some(&self.name)
    }

    /// The value of a metric's label `list`. An empty label is left out.
    pub fn label(&self) -> &str {
        self.shown_name().unwrap_or_default()
    }

    pub fn history_topic(&self) -> Option<&String> {
        self.engine.rules.history.map(|_| &self.topics.history)
    }

    /// That of any one, since calendar windows differ.
    pub fn window_length(&self) -> Span {
        let windows = self.engine.shape.windows;
        let any = windows.last_started(Timestamp::EARLIEST);
        windows.end(any) - windows.start(any)
    }

    /// `None` for the earliest records. A list that is added to others by default starts where the window that readers
    /// are shown is whole, and so is the one that growth compares it with.
    pub fn since(&self, is_added: bool, now: Timestamp) -> Option<Timestamp> {
        let (windows, watermark) = (self.engine.shape.windows, now - self.engine.delay);
        let shown = match windows {
            Windows::Sliding { .. } => windows.last_ended(watermark),
            Windows::Calendar { .. } => windows.last_started(watermark),
        };
        let compared = if self.engine.rules.rank_by.is_growth() { windows.per_record() } else { 0 };
        match self.start_from {
            Some(StartFrom::Earliest) => None,
            Some(StartFrom::Latest) => Some(now),
            Some(StartFrom::Time(time)) => Some(time),
            None => is_added.then(|| windows.start(shown - compared)),
        }
    }

    /// A name goes into topics' names, Kafka keys, URLs and metrics as it is.
    pub fn is_name(name: &str) -> bool {
        let is_legal = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-".contains(&byte);
        (1..=Self::MAX_NAME_BYTES).contains(&name.len())
            && name.bytes().all(is_legal)
            && !name.starts_with(['_', '-'])
    }
}

impl ListTopics {
    /// With the default names.
    pub fn of(group: &str, list: &str) -> Self {
        let prefix = if list == DEFAULT_LIST { group.to_owned() } else { format!("{group}.{list}") };
        Self {
            rankings: format!("{group}.rankings"),
            updates: format!("{group}.updates"),
            partials: format!("{prefix}.partials"),
            snapshots: format!("{prefix}.snapshots"),
            history: format!("{prefix}.history"),
        }
    }
}

impl Plan {
    pub fn rankers_group(&self) -> String {
        format!("{}.rankers", self.group)
    }

    /// Of questions to rankers, and of their answers.
    pub fn question_topics(group: &str) -> [String; 2] {
        ["questions", "answers"].map(|name| format!("{group}.{name}"))
    }

    pub fn json_writer(&self) -> JsonWriter {
        let name = |list: &List| list.shown_name().map(String::from);
        let lists =
            self.lists.iter().map(|it| output::List { name: name(it), shape: it.engine.shape.clone() });
        JsonWriter::new(lists.collect(), self.omits_late_records)
    }

    /// How often a counter reports on a partition that has no records.
    pub fn heartbeat(&self) -> Duration {
        Span(self.lists[0].engine.rules.idle_after.0 / 4).clamp(Span(50), Span::seconds(1)).as_duration()
    }
}
