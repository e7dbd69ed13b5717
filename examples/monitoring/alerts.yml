# Prometheus alert rules, for followers and scheduled loads alike. The times suit a load that runs at least hourly.
groups:
  - name: beekeep
    rules:
      - alert: BeekeepTableStale
        # Also fires when a scheduled load has ceased to run. Runs that share a table report the same, so the newest counts.
        expr: time() - max by (table, topic) (beekeep_fresh_until_timestamp_seconds{topic!=""}) > 3 * 3600
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.table }} is {{ $value | humanizeDuration }} behind its topic"

      - alert: BeekeepLoadFailing
        expr: beekeep_failing == 1
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "The load of {{ $labels.table }} fails; its log names the cause and the next step"

      - alert: BeekeepRunFailed
        # Longer than an hour, since the next run gets past most failures.
        expr: beekeep_run_failed == 1
        for: 90m
        labels: { severity: warning }
        annotations:
          summary: "The runs of {{ $labels.load }} fail"

      - alert: BeekeepFollowerDown
        expr: up{job="beekeep"} == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "beekeep at {{ $labels.instance }} does not answer"

      - alert: BeekeepLagGrowing
        expr: beekeep_lag_offsets > 1e6 and beekeep_lag_offsets > beekeep_lag_offsets offset 1h
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.table }} is falling behind its topic"

      - alert: BeekeepRejects
        expr: sum by (table) (increase(beekeep_rejects_total[2h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.table }} has new rejects, which `beekeep rejects` prints"

      - alert: BeekeepUndatedRows
        expr: max by (table) (beekeep_undated_rows) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.table }} has {{ $value }} rows under 1970-01-01 with no readable time; see `beekeep status`"

      - alert: BeekeepSlowCommits
        expr: rate(beekeep_commit_duration_seconds_sum[2h]) / rate(beekeep_commit_duration_seconds_count[2h]) > 60
        labels: { severity: warning }
        annotations:
          summary: "Commits to {{ $labels.table }} take over a minute; look at the metastore and the storage"

      - alert: BeekeepOverMemoryBudget
        expr: beekeep_memory_bytes > beekeep_memory_budget_bytes
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "beekeep on {{ $labels.instance }} uses more than its --memory"
