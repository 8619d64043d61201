---
- name: Slurm's mail goes to the relay
  motley.hpc.state:
    state: "{{ mail_state }}"
