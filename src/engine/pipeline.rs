//! Both stages joined in memory.

use super::{Counter, CounterState, Header, Ranker, Settings, Sink, Timestamp, Verdict, View};

#[derive(Debug)]
pub struct Pipeline {
    partitions: Vec<(Counter, Header)>,
    ranker: Ranker,
}

impl Pipeline {
    pub fn new(settings: &Settings, partitions: u32) -> Self {
        let start = |partition| {
            (
                Counter::new(settings, 1, CounterState::default()),
                Header { partition, partitions, ..Header::default() },
            )
        };
        Self {
            partitions: (0..partitions).map(start).collect(),
            ranker: Ranker::new(&settings.shape, &settings.rules),
        }
    }

    /// Results may wait for the next `flush`. When the view is not counted, none is waiting, so the
    /// caller's late record takes its place in input order.
    #[inline]
    pub fn push(
        &mut self,
        partition: u32,
        offset: i64,
        view: &View<'_>,
        arrival: Timestamp,
        sink: &mut impl Sink,
    ) -> Verdict {
        let (counter, header) = &mut self.partitions[partition as usize];
        if header.offsets.is_empty() {
            header.offsets.start = offset;
        }
        header.offsets.end = offset + 1;
        let verdict = counter.count(view, arrival);
        if counter.is_full() || matches!(verdict, Verdict::Late { .. } | Verdict::Future) {
            self.flush(sink);
        }
        verdict
    }

    pub fn flush(&mut self, sink: &mut impl Sink) {
        for (counter, header) in &mut self.partitions {
            if !counter.is_empty() {
                counter.seal(header, |_, partial| self.ranker.apply(partial, sink));
            }
            header.offsets.start = header.offsets.end;
        }
    }

    /// Reading starts at `time`, so the windows that began before it are incomplete.
    pub fn start_at(&mut self, time: Timestamp) {
        for (counter, _) in &mut self.partitions {
            counter.start_at(time);
        }
    }

    /// The partition has no more views, and holds nobody back.
    pub fn end_partition(&mut self, partition: u32, sink: &mut impl Sink) {
        self.partitions[partition as usize].0.finish();
        self.flush(sink);
    }

    /// Fires, ranks and closes every remaining window.
    pub fn finish(&mut self, sink: &mut impl Sink) {
        for (counter, _) in &mut self.partitions {
            counter.finish();
        }
        self.flush(sink);
    }
}
