---
- name: Each user gets a private scratch folder
  motley.hpc.state:
    state: "{{ user_scratch_state }}"
