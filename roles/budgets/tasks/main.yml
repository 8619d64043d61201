---
- name: Users can see their budgets
  motley.hpc.state:
    state: "{{ budgets_state }}"
