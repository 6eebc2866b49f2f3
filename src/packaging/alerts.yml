# Prometheus alerting rules for the metrics of gc_write_metrics. Add this file to rule_files, and suit the numbers to your server.
groups:
  - name: gengc
    rules:
      - alert: GengcMisuse
        expr: increase(gengc_errors_total{kind=~"no_heap|pointer|link|scope|state|verify"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The program has misused gengc ({{ $labels.kind }}). Its error handler has the details."

      - alert: GengcOutOfMemory
        expr: increase(gengc_errors_total{kind="no_memory"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "gengc has refused memory."

      # Objects stop short of the limit by up to a sixteenth of it.
      - alert: GengcNearHardLimit
        expr: (gengc_committed_bytes + gengc_external_bytes) / (gengc_hard_limit_bytes > 0) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The heap is within 15% of its hard_limit."

      - alert: GengcOverSoftLimit
        expr: (gengc_committed_bytes + gengc_external_bytes) / (gengc_soft_limit_bytes > 0) > 1.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The heap stays more than 10% over its soft_limit."

      # The least in an hour is near what is alive, whenever the collections ran.
      - alert: GengcHeapKeepsGrowing
        expr: |
          min_over_time(gengc_object_bytes[1h]) > 1.1 * min_over_time(gengc_object_bytes[1h] offset 1h)
          and gengc_object_bytes > 64 * 1024 * 1024
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "Live data has grown by over 10% an hour for three hours. Take a heap profile."

      - alert: GengcLongPauses
        expr: histogram_quantile(0.99, rate(gengc_pause_seconds_bucket[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the collector's pauses take more than 10 ms."

      - alert: GengcCollectorBusy
        expr: rate(gengc_pause_seconds_sum[5m]) / clamp_min(gengc_threads, 1) > 0.4
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls spend over 40% of their threads' time collecting."

      - alert: GengcFinalizersWaiting
        expr: min_over_time(gengc_pending_finalizers[10m]) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Finalizers pile up. The program may make no call that runs them."
