---
- name: The node can make its scratch space
  motley.hpc.state:
    state: "{{ scratch_state }}"

- name: The scratch disk has a file system
  motley.hpc.scratch_disk:
    disk: "{{ scratch_disk }}"
    label: "{{ scratch_label }}"
  when: scratch_disk | length > 0
