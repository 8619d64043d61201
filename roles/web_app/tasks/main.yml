---
- name: The node can run the portal's web applications
  motley.hpc.state:
    state: "{{ web_app_state }}"
