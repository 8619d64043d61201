---
- name: A timer follows the directory's groups
  motley.hpc.state:
    state: "{{ members_state }}"
