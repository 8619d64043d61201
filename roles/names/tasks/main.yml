---
- name: The host name and /etc/hosts are set
  motley.hpc.state:
    state: "{{ names_state }}"
