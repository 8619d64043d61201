---
extras_state:
  packages: "{{ extras_packages }}"
  # Nothing here would start them later.
  start_on_install: true
  files: "{{ extras_files }}"
  conflicts_with: "{{ group_names | motley.hpc.role_names }}"
