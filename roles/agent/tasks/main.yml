---
- name: The health check, the prolog and the epilog are installed
  motley.hpc.state:
    state: "{{ agent_state }}"
