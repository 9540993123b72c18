# docs/runbook.md has an entry for each alert. The chart narrows the job selector to its release.
groups:
  - name: hotpages
    rules:
      # `absent` takes its labels from a plain selector only, and routing needs them.
      - alert: HotpagesDown
        expr: max by (namespace, job) (up{job="hotpages"}) == 0 or absent(up{job="hotpages"})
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

      - alert: HotpagesListStalled
        expr: max by (namespace, job, list) (hotpages_list_state{job="hotpages", state="stalled"}) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The list {{ or $labels.list "default" }} has work to do and makes no progress.

      # An old watermark alone may be a quiet site, and a backlog alone may be a busy one.
      - alert: HotpagesFallingBehind
        expr: |
          time() - min by (namespace, job, list) (hotpages_watermark_timestamp_seconds{job="hotpages"}) > 300
          and on (namespace, job) (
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
          max by (namespace, job, topic, partition) (hotpages_partition_watermark_timestamp_seconds{job="hotpages"}) > 300
          and on (namespace, job, topic, partition) hotpages_watermark_holder{job="hotpages"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            Partition {{ $labels.partition }}{{ with $labels.topic }} of {{ . }}{{ end }} holds the watermark
            {{ $value | humanizeDuration }} behind the others.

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
        expr: sum by (namespace, job, list, reason) (increase(hotpages_dropped_views_total{job="hotpages", reason!="duplicate"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Counted views are missing from rankings because of {{ $labels.reason }}.

      - alert: HotpagesVisitorsDropped
        expr: sum by (namespace, job, list) (increase(hotpages_dropped_visitors_total{job="hotpages"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A limit is reached, so visitor counts are estimates.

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

      # A rolling restart with new filters is over sooner.
      - alert: HotpagesSettingsDiffer
        expr: max by (namespace, job, list) (hotpages_settings_mismatch{job="hotpages"}) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Instances count the list {{ or $labels.list "default" }} with different filters.

      # The one selector that looks beyond this deployment.
      - alert: HotpagesGroupShared
        expr: |
          max by (namespace, job, brokers, group) (hotpages_group_info{job="hotpages"})
          and on (brokers, group)
          count by (brokers, group) (max by (namespace, job, brokers, group) (hotpages_group_info)) > 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Another deployment also uses the consumer group {{ $labels.group }}, so they blend their counts.

      - alert: HotpagesTrimFailing
        expr: sum by (namespace, job) (increase(hotpages_trim_failures_total{job="hotpages"}[30m])) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Old records of the internal topics cannot be deleted, so those grow without limit.

      - alert: HotpagesHideFileFailing
        expr: hotpages_hide_file_failing{job="hotpages"} == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use its hide file, so changes to it have no effect."

      - alert: HotpagesFieldMissing
        expr: min by (namespace, job, field) (hotpages_field_missing{job="hotpages"}) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: No record has had the field {{ $labels.field }}, which a setting names.
