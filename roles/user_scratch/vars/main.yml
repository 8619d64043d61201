---
user_scratch_by_os:
  debian:
    csh_profile: /etc/csh/login.d/motley-scratch.csh
  el:
    csh_profile: /etc/profile.d/motley-scratch.csh
user_scratch_system: "{{ user_scratch_by_os | motley.hpc.for_os(user_scratch_os) }}"
user_scratch_settings:
  path: "{{ user_scratch_path }}"
  is_mounted: "{{ user_scratch_is_mounted }}"
  export: "{{ user_scratch_export }}"
  opens: "{{ user_scratch_opens }}"
  users: "{{ user_scratch_users }}"
user_scratch_settings_file: /etc/motley/scratch.json
user_scratch_socket: /etc/systemd/system/motley-scratch.socket
user_scratch_unit: /etc/systemd/system/motley-scratch-folders.service
user_scratch_prepares: "{{ user_scratch_users or user_scratch_opens }}"

user_scratch_state:
  files:
    - {path: /usr/local/bin/motley-scratch, source: scratch.py, mode: "0755"}
    - {path: "{{ user_scratch_settings_file }}", template: scratch.json.j2}
    - {path: "{{ user_scratch_socket }}", source: motley-scratch.socket, when: "{{ user_scratch_path }}"}
    - {path: /etc/systemd/system/motley-scratch@.service, source: request.service, when: "{{ user_scratch_path }}"}
    - {path: "{{ user_scratch_unit }}", template: folders.service.j2, when: "{{ user_scratch_prepares }}"}
    - {path: /etc/profile.d/motley-scratch.sh, source: profile.sh, when: "{{ user_scratch_path }}"}
    - {path: "{{ user_scratch_system.csh_profile }}", source: profile.csh, when: "{{ user_scratch_path }}"}
    - {path: /etc/ssh/sshrc, source: sshrc, keep_existing: true, when: "{{ user_scratch_path and user_scratch_takes_logins }}"}
    - path: "{{ user_scratch_slurm_conf_dir }}/motley-{item}.d/00-scratch"
      source: "{item}"
      mode: "0755"
      each: [prolog, task-prolog]
      when: "{{ user_scratch_path and user_scratch_runs_jobs }}"
  services:
    - {name: motley-scratch.socket, restart_on: ["{{ user_scratch_socket }}"], when: "{{ user_scratch_path }}"}
    - name: motley-scratch-folders
      restart_on: ["{{ user_scratch_unit }}", "{{ user_scratch_settings_file }}"]
      when: "{{ user_scratch_prepares }}"
