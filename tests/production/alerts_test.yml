# Each rule fires for a heap in its kind of trouble, and none for a healthy one.
rule_files: [../../src/packaging/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'gengc_errors_total{kind="link"}', values: 0+1x400}
      - {series: 'gengc_errors_total{kind="no_memory"}', values: 0+1x400}
      - {series: gengc_committed_bytes, values: 800x400}
      - {series: gengc_external_bytes, values: 100x400}
      - {series: gengc_hard_limit_bytes, values: 1000x400}
      - {series: gengc_soft_limit_bytes, values: 800x400}
      - {series: gengc_object_bytes, values: 100000000+10000000x400}
      - {series: 'gengc_pause_seconds_bucket{le="0.01"}', values: 0+90x400}
      - {series: 'gengc_pause_seconds_bucket{le="0.1"}', values: 0+100x400}
      - {series: 'gengc_pause_seconds_bucket{le="+Inf"}', values: 0+100x400}
      - {series: gengc_pause_seconds_sum, values: 0+30x400}
      - {series: gengc_threads, values: 0x400}
      - {series: gengc_pending_finalizers, values: 20000x400}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 5h
        exp_samples: [{labels: "{}", value: 8}]
  - interval: 1m
    input_series:
      - {series: 'gengc_errors_total{kind="link"}', values: 3x400}
      - {series: 'gengc_errors_total{kind="io"}', values: 0+1x400}
      - {series: gengc_committed_bytes, values: 800x400}
      - {series: gengc_external_bytes, values: 0x400}
      - {series: gengc_hard_limit_bytes, values: 0x400}
      - {series: gengc_soft_limit_bytes, values: 0x400}
      - {series: gengc_object_bytes, values: 100000000+10000000x60 700000000x340}
      - {series: 'gengc_pause_seconds_bucket{le="0.01"}', values: 0+100x400}
      - {series: 'gengc_pause_seconds_bucket{le="+Inf"}', values: 0+100x400}
      - {series: gengc_pause_seconds_sum, values: 0+30x400}
      - {series: gengc_threads, values: 4x400}
      - {series: gengc_pending_finalizers, values: 5x400}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 5h
        exp_samples: []
