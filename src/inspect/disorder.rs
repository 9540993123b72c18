//! How far views trail the newest event time of their partition.

use std::collections::BTreeMap;

use crate::engine::Span;

/// Views by their disorder, rounded up to two significant digits so that memory stays bounded.
#[derive(Clone, Debug, Default)]
pub struct Disorder {
    counts: BTreeMap<Span, u64>,
    pub views: u64,
    pub worst: Span,
}

impl Disorder {
    pub fn add(&mut self, disorder: Span) {
        let unit = 10_i64.pow(disorder.0.max(10).ilog10() - 1);
        *self.counts.entry(Span((disorder.0 + unit - 1) / unit * unit)).or_default() += 1;
        self.views += 1;
        self.worst = self.worst.max(disorder);
    }

    /// Exact for a bound of two significant digits.
    pub fn views_within(&self, bound: Span) -> u64 {
        self.counts.range(..=bound).map(|(_, views)| views).sum()
    }

    /// The least disorder that this many thousandths of the views do not exceed.
    pub fn percentile(&self, per_mille: u64) -> Span {
        let mut seen = 0;
        let reached = self.counts.iter().find(|&(_, views)| {
            seen += views;
            seen * 1000 >= self.views * per_mille
        });
        reached.map_or(Span::ZERO, |(&disorder, _)| disorder.min(self.worst))
    }
}

#[test]
fn percentiles_round_up_but_never_pass_the_worst() {
    let mut disorder = Disorder::default();
    (1..=1001).for_each(|millis| disorder.add(Span(millis)));
    let percentiles = [10, 500, 990, 1000].map(|per_mille| disorder.percentile(per_mille).0);
    assert_eq!(percentiles, [11, 510, 1000, 1001]);
    assert_eq!([0, 100, 1000].map(|bound| disorder.views_within(Span(bound))), [0, 100, 1000]);
}
