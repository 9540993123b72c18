//! Both stages in memory, and what has come out of them.

use super::listener::Listener;
use super::{Source, View, model};
use crate::engine::*;

pub struct Rig {
    pub settings: Settings,
    /// One for each partition.
    pub sources: Vec<Source>,
    /// What the next partial says, apart from its partition.
    pub header: Header,
    pub stage: RankerStage,
    pub heard: Listener,
}

impl Rig {
    /// With the rules as they are, also those that only the service has.
    pub fn new(settings: &Settings, partitions: usize) -> Self {
        Self {
            settings: settings.clone(),
            sources: (0..partitions).map(|_| Source::new(settings, CounterState::default())).collect(),
            header: Header { partitions: partitions as u32, at_end: true, ..Header::default() },
            stage: RankerStage::of(Ranker::new(&settings.shape, &settings.rules), settings),
            heard: Listener::default(),
        }
    }

    /// Returns the late record, if the view is late.
    pub fn count(&mut self, (partition, view): &(usize, model::View)) -> Option<model::Output> {
        let model::View { time, ref url, ref group, sum, label, ref more_urls, ref more_groups, .. } = *view;
        let (visitor, id) = (view.visitor.unwrap_or(0), view.id.unwrap_or(0));
        let labels = &[label][..self.settings.rules.labels.len()];
        let view =
            View { time, url, group, visitor, sum, labels, more_urls, more_groups, id, ..View::default() };
        let Verdict::Late { watermark } = self.sources[*partition].count(view) else { return None };
        Some(model::Output::Late { watermark: watermark.0 })
    }

    pub fn seal(&mut self, partition: usize) -> Partial {
        self.sources[partition].seal(&Header { partition: partition as u32, ..self.header.clone() })
    }

    pub fn flush(&mut self, partition: usize) {
        let partial = self.seal(partition);
        self.stage.apply(&partial, |output| self.heard.hear(output));
    }

    /// Ends the input, and returns all that was heard.
    pub fn finish(&mut self) -> Listener {
        self.sources.iter_mut().for_each(|source| source.counter.finish());
        (0..self.sources.len()).for_each(|partition| self.flush(partition));
        std::mem::take(&mut self.heard)
    }
}
