---
- name: Ganglia receives, stores and shows the metrics
  motley.hpc.state:
    state: "{{ ganglia_state }}"

- name: The kernel keeps users from Ganglia's TCP ports
  motley.hpc.nft_table:
    table: motley_ganglia
    unit: motley-ganglia-ports
