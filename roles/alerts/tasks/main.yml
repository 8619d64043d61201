---
- name: Prometheus and Alertmanager report faults
  motley.hpc.state:
    state: "{{ alerts_state }}"

- name: The kernel keeps users from their ports
  motley.hpc.nft_table:
    table: motley_alerts
    unit: motley-alerts-ports
