---
- name: What jobs use is recorded and stored
  motley.hpc.state:
    state: "{{ job_usage_state }}"
