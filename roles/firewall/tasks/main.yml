---
- name: The firewall has the host's rules
  motley.hpc.state:
    state: "{{ firewall_state }}"

- name: The kernel's table has exactly the firewall's rules
  motley.hpc.nft_table:
    table: motley
    unit: motley-firewall
