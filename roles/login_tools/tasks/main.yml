---
- name: Users find the usual tools
  motley.hpc.state:
    state: "{{ login_tools_state }}"
