---
# Managed by Motley. Changes made here are lost.
groups:
  - name: motley-watcher
    rules:
      - alert: AlertingDown
        expr: |
          max by (cluster, host) (up{job="motley"} == 0 or motley_service_up{service=~"prometheus|alertmanager"} == 0)
          or max by (cluster, host) (up{job="motley"} unless on (cluster, host) motley_service_up{service="prometheus"})
        for: 1m
        keep_firing_for: 1m
        annotations:
          title: The host that sends alerts is down
          summary: "{{ $labels.host }}, or its Prometheus or Alertmanager, does not answer."
          hint: Until it is back, no other fault is reported. `motley status` shows them.
