//! Every Prometheus metric, with its help text.

use prometheus::{
    GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, TextEncoder,
};

use crate::counting::Outcome;
use crate::engine::DropReason;
use crate::view::{Filter, Rewrite};

const DISORDER_BUCKETS: [f64; 13] =
    [0.0, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 900.0, 3600.0];

/// Defines each metric once: its help text, field, type, name and labels.
macro_rules! metrics {
    ($(#[doc = $help:literal] $field:ident: $kind:ident = $name:ident $({$($label:ident),*})?;)*) => {
        /// A gauge in a vector stays absent until it has a value. An empty label is left out, as `list` is
        /// where lists have no names, and `topic` where there is one input.
        pub struct Metrics {
            registry: Registry,
            $(#[doc = $help] pub $field: $kind,)*
        }

        impl Metrics {
            fn register() -> prometheus::Result<Self> {
                let registry = Registry::new();
                $(
                    let opts = Opts::new(stringify!($name), $help.trim()).namespace("hotpages");
                    let $field = metrics!(@new $kind, opts $(, &[$(stringify!($label)),*])?)?;
                    registry.register(Box::new($field.clone()))?;
                )*
                Ok(Self { registry, $($field),* })
            }
        }
    };
    (@new Histogram, $opts:ident) => { Histogram::with_opts(HistogramOpts::from($opts).buckets(DISORDER_BUCKETS.into())) };
    (@new $kind:ident, $opts:ident) => { $kind::with_opts($opts) };
    (@new $kind:ident, $opts:ident, $labels:expr) => { $kind::new($opts.into(), $labels) };
}

metrics! {
    /// Input records, by what became of them.
    records: IntCounterVec = records_total{outcome};
    /// Filtered records, by rule.
    filtered: IntCounterVec = filtered_total{rule};
    /// Views whose URL was changed, by rule.
    rewritten: IntCounterVec = rewritten_total{rule};
    /// Views that were counted and then dropped by a ranker.
    dropped_views: IntCounterVec = dropped_views_total{list, reason};
    /// Results committed to the output topics.
    emitted: IntCounterVec = emitted_total{list, type};
    /// How far a view trails the newest of its partition.
    event_disorder: Histogram = event_disorder_seconds;
    /// The global watermark.
    watermark: GaugeVec = watermark_timestamp_seconds{list};
    /// The watermark of an input partition.
    partition_watermark: GaugeVec = partition_watermark_timestamp_seconds{topic, partition};
    /// Input offsets not yet committed.
    consumer_lag: GaugeVec = consumer_lag_records{topic, partition};
    /// Input partitions waiting for the others.
    paused_partitions: IntGauge = paused_partitions;
    /// Views that took their Kafka timestamp.
    skewed_records: IntCounter = skewed_records_total;
    /// Views whose pull on the watermark was cut to their arrival time.
    ahead_of_arrival_records: IntCounter = ahead_of_arrival_records_total;
    /// Input offsets deleted before they were read.
    skipped_offsets: IntCounterVec = skipped_offsets_total{list};
    /// Views that missed windows which closed while their partition was idle or unknown.
    behind_watermark_views: IntCounterVec = behind_watermark_views_total{list};
    /// Visits left out of the sample from which visitors are estimated.
    dropped_visitors: IntCounterVec = dropped_visitors_total{list};
    /// Events' IDs that were given up to make room, so that their copies count.
    forgotten_ids: IntCounterVec = forgotten_event_ids_total{list};
    /// Rankings marked incomplete.
    incomplete_rankings: IntCounterVec = incomplete_rankings_total{list};
    /// 1 on the instance that runs this ranker.
    ranker_active: GaugeVec = ranker_active{list, ranker};
    /// Offsets of partials not yet ranked.
    ranker_lag: GaugeVec = ranker_lag_records{list, ranker};
    /// Distinct pages that a ranker holds.
    state_pages: GaugeVec = state_pages{list, ranker};
    /// Groups that a ranker holds.
    state_groups: GaugeVec = state_groups{list, ranker};
    /// Visitor entries that a ranker holds.
    state_visitors: GaugeVec = state_visitors{list, ranker};
    /// Memory that a ranker's state takes.
    state_bytes: GaugeVec = state_bytes{list, ranker};
    /// Size of a ranker's newest snapshot.
    snapshot_bytes: GaugeVec = snapshot_bytes{list, ranker};
    /// Time a ranker took to restore.
    restore_duration: GaugeVec = restore_duration_seconds{list, ranker};
    /// 1 for the input partition that holds the watermark back.
    watermark_holder: GaugeVec = watermark_holder{list, ranker, topic, partition};
    /// 1 for an idle input partition.
    partition_idle: GaugeVec = partition_idle{list, ranker, topic, partition};
    /// When the newest ranking was sent.
    last_ranking: GaugeVec = last_ranking_timestamp_seconds{list};
    /// Time to write and commit a transaction.
    commit_duration: HistogramVec = commit_duration_seconds{stage};
    /// Times a stage failed and resumed from what was committed.
    stage_restarts: IntCounterVec = stage_restarts_total{stage};
    /// Times the internal topics could not be trimmed.
    trim_failures: IntCounter = trim_failures_total;
    /// Values of a summed field that added 0, being missing or no number.
    bad_sums: IntCounter = bad_sums_total;
    /// 1 for a named field that no record has had.
    field_missing: IntGaugeVec = field_missing{field};
    /// 1 for the state that a list is in.
    list_state: IntGaugeVec = list_state{list, state};
    /// Input offsets that a list has yet to count.
    list_unread: GaugeVec = list_unread_records{list};
    /// Estimated time until a list has caught up.
    list_catch_up: GaugeVec = list_catch_up_seconds{list};
    /// 1 while instances count a list with different filters.
    settings_mismatch: GaugeVec = settings_mismatch{list};
    /// 1 while the instance works.
    ready: IntGauge = ready;
    /// 1 while --hide-file cannot be used.
    hide_file_failing: IntGauge = hide_file_failing;
    /// Always 1, labelled with the group.
    group_info: IntGaugeVec = group_info{group, brokers};
    /// Always 1, labelled with the version.
    build_info: IntGaugeVec = build_info{version};
}

impl Default for Metrics {
    fn default() -> Self {
        let metrics = Self::register().expect("metric names are valid and unique");
        metrics.build_info.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        // The known series start at zero, so that `rate` sees their first step.
        for (counters, values) in [
            (&metrics.records, &Outcome::ALL.map(Outcome::name)[..]),
            (&metrics.filtered, &Filter::ALL.map(Filter::name)),
            (&metrics.rewritten, &Rewrite::ALL.map(Rewrite::name)),
            (&metrics.stage_restarts, &["counter", "ranker"]),
        ] {
            values.iter().for_each(|value| drop(counters.with_label_values(&[value])));
        }
        metrics
    }
}

impl Metrics {
    /// In the Prometheus text format.
    pub fn render(&self) -> String {
        let mut families = self.registry.gather();
        for metric in families.iter_mut().flat_map(|family| family.mut_metric()) {
            let labels = metric.take_label().into_iter().filter(|label| !label.value().is_empty());
            metric.set_label(labels.collect());
        }
        TextEncoder::new().encode_to_string(&families).unwrap_or_default()
    }

    /// Starts a list's counters at zero, so that `rate` sees their first step.
    pub fn start_list(&self, list: &str) {
        for labels in [[list, "ranking"], [list, "update"], [list, "late"], ["", "late"], ["", "rejected"]] {
            self.emitted.with_label_values(&labels);
        }
        for reason in DropReason::ALL.map(DropReason::name).into_iter().chain(["duplicate"]) {
            self.dropped_views.with_label_values(&[list, reason]);
        }
        self.skipped_offsets.with_label_values(&[list]);
        self.behind_watermark_views.with_label_values(&[list]);
        self.dropped_visitors.with_label_values(&[list]);
        self.forgotten_ids.with_label_values(&[list]);
        self.incomplete_rankings.with_label_values(&[list]);
    }
}
