---
- name: The host has the tools for its network
  motley.hpc.state:
    state: "{{ ethernet_state }}"

- name: The host has its bonds, VLANs and gateway
  motley.hpc.ethernet:
    links: "{{ ethernet_links }}"
    seconds: "{{ ethernet_seconds }}"
