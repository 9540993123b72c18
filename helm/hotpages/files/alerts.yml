# docs/runbook.md has an entry for each alert. The chart narrows the job selector to its release.
groups:
  - name: hotpages
    rules:
      - alert: HotpagesDown
        expr: absent(up{job="hotpages"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No instance of hotpages answers Prometheus.

      - alert: HotpagesUnready
        expr: hotpages_ready{job="hotpages"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} runs but is not ready; its /readyz says why."

      - alert: HotpagesRankingsStale
        expr: time() - max by (namespace, job) (hotpages_last_ranking_timestamp_seconds{job="hotpages"}) > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The newest ranking was sent {{ $value | humanizeDuration }} ago.

      - alert: HotpagesNoRanker
        expr: |
          max by (namespace, job) (hotpages_ready{job="hotpages"}) == 1
          unless max by (namespace, job) (hotpages_ranker_active{job="hotpages"}) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Instances are ready, but none of them ranks.

      # An old watermark alone may be a quiet site, and a backlog alone may be a busy one.
      - alert: HotpagesFallingBehind
        expr: |
          time() - min by (namespace, job) (hotpages_watermark_timestamp_seconds{job="hotpages"}) > 300
          and (
            sum by (namespace, job) (hotpages_consumer_lag_records{job="hotpages"}) > 10000
            or sum by (namespace, job) (hotpages_ranker_lag_records{job="hotpages"}) > 1000
          )
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: There is a backlog, and the watermark is {{ $value | humanizeDuration }} behind the clock.

      - alert: HotpagesWatermarkHeld
        expr: |
          max by (namespace, job) (hotpages_partition_watermark_timestamp_seconds{job="hotpages"})
          - on (namespace, job) group_right
          max by (namespace, job, partition) (hotpages_partition_watermark_timestamp_seconds{job="hotpages"}) > 300
          and on (namespace, job, partition) hotpages_watermark_holder{job="hotpages"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Partition {{ $labels.partition }} holds the watermark {{ $value | humanizeDuration }} behind the others.

      - alert: HotpagesNothingCounted
        expr: sum by (namespace, job) (rate(hotpages_records_total{job="hotpages", outcome="counted"}[5m])) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: No page view has been counted for half an hour.

      - alert: HotpagesLateRecords
        expr: |
          sum by (namespace, job) (rate(hotpages_records_total{job="hotpages", outcome="window_closed"}[10m]))
          / sum by (namespace, job) (rate(hotpages_records_total{job="hotpages"}[10m])) > 0.01
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the records come after all their windows have closed."

      - alert: HotpagesRejectedRecords
        expr: |
          sum by (namespace, job, outcome) (rate(hotpages_records_total{job="hotpages", outcome=~"future|malformed|too_large"}[10m]))
          / on (namespace, job) group_left
          sum by (namespace, job) (rate(hotpages_records_total{job="hotpages"}[10m])) > 0.01
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the records are rejected as {{ $labels.outcome }}."

      - alert: HotpagesViewsDropped
        expr: sum by (namespace, job, reason) (increase(hotpages_dropped_views_total{job="hotpages"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Counted views are missing from rankings because of {{ $labels.reason }}.

      - alert: HotpagesVisitorsDropped
        expr: sum by (namespace, job) (increase(hotpages_dropped_visitors_total{job="hotpages"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: The visitor limit is reached, so visitor counts are too low.

      # Offsets are found missing at start-up, often before the first scrape, so `increase` would not see it.
      - alert: HotpagesInputSkipped
        expr: |
          hotpages_skipped_offsets_total{job="hotpages"} > 0
          unless hotpages_skipped_offsets_total{job="hotpages"} == hotpages_skipped_offsets_total{job="hotpages"} offset 1h
        labels: { severity: critical }
        annotations:
          summary: Retention deleted {{ $value | humanize }} input offsets before {{ $labels.instance }} read them.

      - alert: HotpagesSlowCommits
        expr: |
          histogram_quantile(0.99,
            sum by (namespace, job, stage, le) (rate(hotpages_commit_duration_seconds_bucket{job="hotpages"}[5m]))
          ) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One {{ $labels.stage }} commit in a hundred takes {{ $value | humanizeDuration }} or more.

      - alert: HotpagesStageRestarting
        expr: sum by (namespace, job, stage) (increase(hotpages_stage_restarts_total{job="hotpages"}[15m])) > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.stage }} stage keeps failing and resuming.
