---
- name: The task prolog is installed
  motley.hpc.state:
    state: "{{ task_prolog_state }}"
