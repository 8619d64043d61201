---
- name: Jobs can open the GPUs
  motley.hpc.state:
    state: "{{ amdgpu_state }}"
