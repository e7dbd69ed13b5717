# For `promtool test rules`.
rule_files: [../../examples/monitoring/alerts.yml]
tests:
  - name: a sound load raises nothing
    interval: 1m
    input_series:
      - { series: 'beekeep_fresh_until_timestamp_seconds{table="t",topic="t"}', values: '0+60x240' }
      - { series: 'beekeep_failing{table="t",topic="t"}', values: '0x230 1x9' }
      - { series: 'beekeep_run_failed{load="t"}', values: '0x180 1x59' }
      - { series: 'up{job="beekeep"}', values: '1x240' }
      - { series: 'beekeep_lag_offsets{table="t",topic="t"}', values: '9000000-10000x240' }
      - { series: 'beekeep_rejects_total{table="t",topic="t"}', values: '5x240' }
      - { series: 'beekeep_undated_rows{table="t"}', values: '300x120 0x119' }
      - { series: 'beekeep_commit_duration_seconds_sum{table="t",topic="t"}', values: '0+1x240' }
      - { series: 'beekeep_commit_duration_seconds_count{table="t",topic="t"}', values: '0+1x240' }
      - { series: 'beekeep_memory_bytes', values: '100x240' }
      - { series: 'beekeep_memory_budget_bytes', values: '200x240' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples: []
  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'beekeep_fresh_until_timestamp_seconds{table="t",topic="t"}', values: '0x240' }
      - { series: 'beekeep_failing{table="t",topic="t"}', values: '1x240' }
      - { series: 'beekeep_run_failed{load="t"}', values: '1x240' }
      - { series: 'up{job="beekeep"}', values: '0x240' }
      - { series: 'beekeep_lag_offsets{table="t",topic="t"}', values: '0+10000x240' }
      - { series: 'beekeep_rejects_total{table="t",topic="t"}', values: '0+1x240' }
      - { series: 'beekeep_undated_rows{table="t"}', values: '300x240' }
      - { series: 'beekeep_commit_duration_seconds_sum{table="t",topic="t"}', values: '0+90x240' }
      - { series: 'beekeep_commit_duration_seconds_count{table="t",topic="t"}', values: '0+1x240' }
      - { series: 'beekeep_memory_bytes', values: '300x240' }
      - { series: 'beekeep_memory_budget_bytes', values: '200x240' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - { labels: '{alertname="BeekeepTableStale"}', value: 1 }
          - { labels: '{alertname="BeekeepLoadFailing"}', value: 1 }
          - { labels: '{alertname="BeekeepRunFailed"}', value: 1 }
          - { labels: '{alertname="BeekeepFollowerDown"}', value: 1 }
          - { labels: '{alertname="BeekeepLagGrowing"}', value: 1 }
          - { labels: '{alertname="BeekeepRejects"}', value: 1 }
          - { labels: '{alertname="BeekeepUndatedRows"}', value: 1 }
          - { labels: '{alertname="BeekeepSlowCommits"}', value: 1 }
          - { labels: '{alertname="BeekeepOverMemoryBudget"}', value: 1 }
