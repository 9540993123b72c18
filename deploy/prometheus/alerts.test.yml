# For `promtool test rules`. Each alert is seen silent on a near miss and firing on the real thing.
rule_files:
  - ../../helm/hotpages/files/alerts.yml
evaluation_interval: 1m

tests:
  - name: down only when every instance is
    interval: 1m
    input_series:
      - { series: 'up{namespace="web", job="hotpages", instance="a"}', values: 0x20 stale }
      - { series: 'up{namespace="web", job="hotpages", instance="b"}', values: 1x9 0x10 stale }
    alert_rule_test:
      - { alertname: HotpagesDown, eval_time: 9m }
      - alertname: HotpagesDown
        eval_time: 13m
        exp_alerts:
          - exp_annotations: { summary: No instance of hotpages answers Prometheus. }
            exp_labels: { severity: critical, namespace: web, job: hotpages }
      - alertname: HotpagesDown
        eval_time: 30m
        exp_alerts:
          - exp_annotations: { summary: No instance of hotpages answers Prometheus. }
            exp_labels: { severity: critical, job: hotpages }

  - name: unready for longer than a broker restart
    interval: 1m
    input_series:
      - { series: 'hotpages_ready{job="hotpages", instance="a"}', values: 0x3 1x3 0x10 }
    alert_rule_test:
      - { alertname: HotpagesUnready, eval_time: 3m }
      - alertname: HotpagesUnready
        eval_time: 14m
        exp_alerts:
          - exp_annotations: { summary: a runs but is not ready; its /readyz says why. }
            exp_labels: { severity: warning, job: hotpages, instance: a }

  - name: stale only when no instance has seen a ranking
    interval: 1m
    input_series:
      - { series: 'hotpages_last_ranking_timestamp_seconds{job="hotpages", instance="a"}', values: 0x20 }
      - { series: 'hotpages_last_ranking_timestamp_seconds{job="hotpages", instance="b"}', values: 0+60x10 600x10 }
    alert_rule_test:
      - { alertname: HotpagesRankingsStale, eval_time: 14m }
      - alertname: HotpagesRankingsStale
        eval_time: 18m
        exp_alerts:
          - exp_annotations: { summary: The newest ranking was sent 8m 0s ago. }
            exp_labels: { severity: critical, job: hotpages }

  - name: the ranker goes and nobody takes over
    interval: 1m
    input_series:
      - { series: 'hotpages_ready{job="hotpages", instance="a"}', values: 1x20 }
      - { series: 'hotpages_ranker_active{job="hotpages", instance="b", ranker="0"}', values: 1x9 stale }
    alert_rule_test:
      - { alertname: HotpagesNoRanker, eval_time: 9m }
      - alertname: HotpagesNoRanker
        eval_time: 16m
        exp_alerts:
          - exp_annotations: { summary: "Instances are ready, but none of them ranks." }
            exp_labels: { severity: critical, job: hotpages }

  - name: an old watermark matters only with a backlog, of either stage
    interval: 1m
    input_series:
      - { series: 'hotpages_watermark_timestamp_seconds{job="hotpages"}', values: 0x60 }
      - { series: 'hotpages_consumer_lag_records{job="hotpages", partition="0"}', values: 0x19 50000x19 0x20 }
      - { series: 'hotpages_ranker_lag_records{job="hotpages", ranker="0"}', values: 0x39 5000x20 }
    alert_rule_test:
      - { alertname: HotpagesFallingBehind, eval_time: 19m }
      - alertname: HotpagesFallingBehind
        eval_time: 35m
        exp_alerts:
          - exp_annotations: { summary: "There is a backlog, and the watermark is 35m 0s behind the clock." }
            exp_labels: { severity: warning, job: hotpages }
      - alertname: HotpagesFallingBehind
        eval_time: 55m
        exp_alerts:
          - exp_annotations: { summary: "There is a backlog, and the watermark is 55m 0s behind the clock." }
            exp_labels: { severity: warning, job: hotpages }

  - name: the partition that holds the watermark is named, and the idle one is not
    interval: 1m
    input_series:
      - { series: 'hotpages_partition_watermark_timestamp_seconds{job="hotpages", topic="app", partition="1"}', values: 0+60x30 }
      - { series: 'hotpages_partition_watermark_timestamp_seconds{job="hotpages", topic="web", partition="1"}', values: 0+30x30 }
      - { series: 'hotpages_partition_watermark_timestamp_seconds{job="hotpages", partition="2"}', values: 0x30 }
      - { series: 'hotpages_watermark_holder{job="hotpages", list="hour", ranker="0", topic="web", partition="1"}', values: 1x30 }
      - { series: 'hotpages_watermark_holder{job="hotpages", ranker="0", partition="2"}', values: 0x30 }
    alert_rule_test:
      - { alertname: HotpagesWatermarkHeld, eval_time: 18m }
      - alertname: HotpagesWatermarkHeld
        eval_time: 24m
        exp_alerts:
          - exp_annotations: { summary: Partition 1 of web holds the watermark 12m 0s behind the others. }
            exp_labels: { severity: warning, job: hotpages, topic: web, partition: "1" }

  - name: records that are all filtered count as nothing
    interval: 1m
    input_series:
      - { series: 'hotpages_records_total{job="hotpages", outcome="counted"}', values: 0+1x40 40x50 }
      - { series: 'hotpages_records_total{job="hotpages", outcome="filtered"}', values: 0+100x90 }
    alert_rule_test:
      - { alertname: HotpagesNothingCounted, eval_time: 60m }
      - alertname: HotpagesNothingCounted
        eval_time: 80m
        exp_alerts:
          - exp_annotations: { summary: No page view has been counted for half an hour. }
            exp_labels: { severity: warning, job: hotpages }

  - name: late and rejected records matter above one in a hundred
    interval: 1m
    input_series:
      - { series: 'hotpages_records_total{job="hotpages", outcome="counted"}', values: 0+985x30 30475+925x40 }
      - { series: 'hotpages_records_total{job="hotpages", outcome="window_closed"}', values: 0+5x30 200+50x40 }
      - { series: 'hotpages_records_total{job="hotpages", outcome="malformed"}', values: 0+5x30 170+20x40 }
      - { series: 'hotpages_records_total{job="hotpages", outcome="future"}', values: 0+5x71 }
    alert_rule_test:
      - { alertname: HotpagesLateRecords, eval_time: 30m }
      - { alertname: HotpagesRejectedRecords, eval_time: 30m }
      - alertname: HotpagesLateRecords
        eval_time: 60m
        exp_alerts:
          - exp_annotations: { summary: 5% of the records come after all their windows have closed. }
            exp_labels: { severity: warning, job: hotpages }
      - alertname: HotpagesRejectedRecords
        eval_time: 60m
        exp_alerts:
          - exp_annotations: { summary: 2% of the records are rejected as malformed. }
            exp_labels: { severity: warning, job: hotpages, outcome: malformed }

  - name: any drop matters, for a while
    interval: 1m
    input_series:
      - { series: 'hotpages_dropped_views_total{job="hotpages", reason="page_limit"}', values: 0x5 7x30 }
      - { series: 'hotpages_dropped_views_total{job="hotpages", reason="duplicate"}', values: 0+7x36 }
      - { series: 'hotpages_dropped_views_total{job="hotpages", reason="group_limit"}', values: 0x36 }
      - { series: 'hotpages_dropped_visitors_total{job="hotpages"}', values: 0x5 7x30 }
    alert_rule_test:
      - alertname: HotpagesViewsDropped
        eval_time: 7m
        exp_alerts:
          - exp_annotations: { summary: Counted views are missing from rankings because of page_limit. }
            exp_labels: { severity: warning, job: hotpages, reason: page_limit }
      - alertname: HotpagesVisitorsDropped
        eval_time: 7m
        exp_alerts:
          - exp_annotations: { summary: "A limit is reached, so visitor counts are estimates." }
            exp_labels: { severity: warning, job: hotpages }
      - { alertname: HotpagesViewsDropped, eval_time: 20m }
      - { alertname: HotpagesVisitorsDropped, eval_time: 20m }

  - name: input skipped before the first scrape
    interval: 1m
    input_series:
      - { series: 'hotpages_skipped_offsets_total{job="hotpages", instance="a"}', values: 400x70 }
      - { series: 'hotpages_skipped_offsets_total{job="hotpages", instance="b"}', values: 0x70 }
    alert_rule_test:
      - alertname: HotpagesInputSkipped
        eval_time: 1m
        exp_alerts:
          - exp_annotations: { summary: Retention deleted 400 input offsets before a read them. }
            exp_labels: { severity: critical, job: hotpages, instance: a }
      - { alertname: HotpagesInputSkipped, eval_time: 65m }

  - name: commits turn slow
    interval: 1m
    input_series:
      - { series: 'hotpages_commit_duration_seconds_bucket{job="hotpages", stage="ranker", le="1"}', values: 0+100x20 2000x20 }
      - { series: 'hotpages_commit_duration_seconds_bucket{job="hotpages", stage="ranker", le="10"}', values: 0+100x20 2000x20 }
      - { series: 'hotpages_commit_duration_seconds_bucket{job="hotpages", stage="ranker", le="+Inf"}', values: 0+100x41 }
    alert_rule_test:
      - { alertname: HotpagesSlowCommits, eval_time: 20m }
      - alertname: HotpagesSlowCommits
        eval_time: 38m
        exp_alerts:
          - exp_annotations: { summary: One ranker commit in a hundred takes 10s or more. }
            exp_labels: { severity: warning, job: hotpages, stage: ranker }

  - name: a few restarts come with any failover
    interval: 1m
    input_series:
      - { series: 'hotpages_stage_restarts_total{job="hotpages", stage="counter"}', values: 0x2 3x17 4+1x20 }
    alert_rule_test:
      - { alertname: HotpagesStageRestarting, eval_time: 12m }
      - alertname: HotpagesStageRestarting
        eval_time: 38m
        exp_alerts:
          - exp_annotations: { summary: The counter stage keeps failing and resuming. }
            exp_labels: { severity: warning, job: hotpages, stage: counter }

  - name: one list stalls while another only catches up
    interval: 1m
    input_series:
      - { series: 'hotpages_list_state{job="hotpages", list="hour", state="stalled"}', values: 1x2 0x2 1x20 }
      - { series: 'hotpages_list_state{job="hotpages", list="day", state="catching_up"}', values: 1x30 }
    alert_rule_test:
      - { alertname: HotpagesListStalled, eval_time: 8m }
      - alertname: HotpagesListStalled
        eval_time: 12m
        exp_alerts:
          - exp_annotations: { summary: "The list hour has work to do and makes no progress." }
            exp_labels: { severity: critical, job: hotpages, list: hour }

  - name: filters differ for longer than a rolling restart
    interval: 1m
    input_series:
      - { series: 'hotpages_settings_mismatch{job="hotpages"}', values: 1x9 0x4 1x30 }
    alert_rule_test:
      - { alertname: HotpagesSettingsDiffer, eval_time: 9m }
      - alertname: HotpagesSettingsDiffer
        eval_time: 35m
        exp_alerts:
          - exp_annotations: { summary: "Instances count the list default with different filters." }
            exp_labels: { severity: warning, job: hotpages }

  - name: a second deployment takes the same group on the same brokers
    interval: 1m
    input_series:
      - { series: 'hotpages_group_info{job="hotpages", instance="a", brokers="k", group="g"}', values: 1x20 }
      - { series: 'hotpages_group_info{job="hotpages", instance="b", brokers="k", group="g"}', values: 1x20 }
      - { series: 'hotpages_group_info{job="staging", brokers="other", group="g"}', values: 1x20 }
      - { series: 'hotpages_group_info{job="second", brokers="k", group="g"}', values: _x10 1x10 }
    alert_rule_test:
      - { alertname: HotpagesGroupShared, eval_time: 9m }
      - alertname: HotpagesGroupShared
        eval_time: 15m
        exp_alerts:
          - exp_annotations: { summary: "Another deployment also uses the consumer group g, so they blend their counts." }
            exp_labels: { severity: critical, job: hotpages, brokers: k, group: g }

  - name: trimming fails once, and later for good
    interval: 1m
    input_series:
      - { series: 'hotpages_trim_failures_total{job="hotpages"}', values: 0x4 1x75 2+1x80 }
    alert_rule_test:
      - { alertname: HotpagesTrimFailing, eval_time: 70m }
      - alertname: HotpagesTrimFailing
        eval_time: 150m
        exp_alerts:
          - exp_annotations: { summary: "Old records of the internal topics cannot be deleted, so those grow without limit." }
            exp_labels: { severity: warning, job: hotpages }

  - name: the hide file breaks
    interval: 1m
    input_series:
      - { series: 'hotpages_hide_file_failing{job="hotpages", instance="a"}', values: 0x4 1x10 }
    alert_rule_test:
      - { alertname: HotpagesHideFileFailing, eval_time: 4m }
      - alertname: HotpagesHideFileFailing
        eval_time: 7m
        exp_alerts:
          - exp_annotations: { summary: "a cannot use its hide file, so changes to it have no effect." }
            exp_labels: { severity: warning, job: hotpages, instance: a }

  - name: a field is missing only if no instance has seen it
    interval: 1m
    input_series:
      - { series: 'hotpages_field_missing{job="hotpages", instance="a", field="typo"}', values: 1x40 }
      - { series: 'hotpages_field_missing{job="hotpages", instance="a", field="rare"}', values: 1x40 }
      - { series: 'hotpages_field_missing{job="hotpages", instance="b", field="rare"}', values: 0x40 }
    alert_rule_test:
      - { alertname: HotpagesFieldMissing, eval_time: 20m }
      - alertname: HotpagesFieldMissing
        eval_time: 35m
        exp_alerts:
          - exp_annotations: { summary: "No record has had the field typo, which a setting names." }
            exp_labels: { severity: warning, job: hotpages, field: typo }
