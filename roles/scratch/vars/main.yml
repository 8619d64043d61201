---
scratch_state:
  packages: "{{ ['e2fsprogs'] if scratch_disk else [] }}"
  directories:
    - {path: "{{ scratch_folder }}", when: "{{ scratch_folder }}"}
