---
- name: The task prolog chooses the job's network
  motley.hpc.state:
    state: "{{ task_prolog_state }}"
