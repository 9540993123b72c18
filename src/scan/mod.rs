//! One pass over files, streams or topics, which `replay`, `inspect` and `explain` share.

mod consumer;
mod counters;
mod decoders;
mod folders;
mod origin;
mod streams;
mod summary;
mod topics;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

pub use self::consumer::{Consumer, Fact, Found, FoundBatch, Partition, time_reached};
use self::consumer::{Feed, VISITOR_KEY};
pub use self::counters::Counters;
pub use self::origin::{Origin, Stretch};
pub use self::summary::percent;
use crate::view::{self, Viewer};

pub struct Scan {
    pub partitions: Vec<Partition>,
    pub progress: ProgressBar,
    settings: view::Settings,
    read: Read,
}

type Read = Box<dyn FnOnce(&mut Feed<'_>) -> anyhow::Result<()>>;
/// An input's partitions, its size if that is known, and what reads it.
type Input = (Vec<Partition>, Option<u64>, Read);

impl Scan {
    pub fn open(origin: &Origin, settings: &view::Settings) -> anyhow::Result<Self> {
        let (partitions, size, read) = match origin {
            Origin::Streams(sources) => streams::open(sources, settings)?,
            Origin::Topics(stretch) => topics::open(stretch)?,
        };
        Ok(Self { partitions, progress: progress_bar(size), settings: settings.clone(), read })
    }

    /// Returns at the end of the input, or when the consumer has had enough.
    pub fn run(self, consumer: &mut impl Consumer) -> anyhow::Result<()> {
        let Self { partitions, progress, settings, read } = self;
        let viewer = Viewer::new(&settings, VISITOR_KEY);
        let mut feed = Feed { partitions, progress, settings, viewer, consumer };
        let result = read(&mut feed);
        let _ = feed.flush();
        feed.progress.finish_and_clear();
        result
    }
}

/// Drawn on standard error, if that is a terminal and the size is known.
fn progress_bar(size: Option<u64>) -> ProgressBar {
    match (size, ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left")) {
        (Some(_), Ok(style)) => ProgressBar::with_draw_target(size, ProgressDrawTarget::stderr_with_hz(10))
            .with_style(style)
            .with_finish(ProgressFinish::AndClear),
        _ => ProgressBar::hidden(),
    }
}
