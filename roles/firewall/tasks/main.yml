---
- name: The firewall has the host's rules
  motley.hpc.state:
    state: "{{ firewall_state }}"

- name: The kernel has those rules, and no others in their table
  motley.hpc.nft_table:
    table: motley
    unit: motley-firewall
