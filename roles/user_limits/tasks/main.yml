---
- name: Each user's logins share the limits
  motley.hpc.state:
    state: "{{ user_limits_state }}"
