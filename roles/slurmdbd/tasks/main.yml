---
- name: The accounting daemon runs
  motley.hpc.state:
    state: "{{ slurmdbd_state }}"

# At the first apply, preflight had no SQL client to check with.
- name: The site's database server suits slurmdbd
  motley.hpc.sql_server:
    settings: "{{ slurmdbd_settings }}"
    password: "{{ slurmdbd_password }}"
  when: slurmdbd_has_external_server
