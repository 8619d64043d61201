---
users_by_os:
  debian:
    ssh_service: ssh
  el:
    ssh_service: sshd
users_system: "{{ users_by_os | motley.hpc.for_os(users_os) }}"
users_with_keys: "{{ users_accounts | motley.hpc.with_keys }}"
users_sshd_file: /etc/ssh/sshd_config.d/motley-keys.conf
users_admins_file: /etc/ssh/sshd_config.d/motley-admins.conf
users_always_admitted: "{{ users_admins | motley.hpc.always_admitted(ansible_user | default('root')) }}"
users_welcome: "{{ [] if users_admins_only else users_accounts }}"
users_refused: "{{ users_accounts | motley.hpc.refused_users(users_always_admitted, users_has_directory, users_allowed, users_welcome) }}"
users_closes_sshd: "{{ (users_admins_only or users_allowed) and users_refused }}"
users_sshd_sample: "{{ 'motley-anyone' if users_has_directory else users_refused[0] | default('') }}"
users_sshd_check: [/usr/sbin/sshd, -T, -C, "user={{ users_sshd_sample }},host=localhost,addr=127.0.0.1"]

# Keys stay out of the homes, which are the users' own and may be closed to root.
users_state:
  groups: "{{ users_groups }}"
  users: "{{ users_accounts | motley.hpc.without_keys }}"
  files:
    - path: /etc/ssh/motley-keys/{name}
      template: authorized_keys.j2
      each: "{{ users_with_keys }}"
    - path: "{{ users_sshd_file }}"
      template: sshd.conf.j2
      validate: [/usr/sbin/sshd, -t, -f, "%s"]
      when: "{{ users_with_keys }}"
    - path: "{{ users_admins_file }}"
      template: admins.conf.j2
      validate: [/usr/sbin/sshd, -t, -f, "%s"]
      when: "{{ users_closes_sshd }}"
  services:
    - name: "{{ users_system.ssh_service }}"
      reload_on: ["{{ users_sshd_file }}", "{{ users_admins_file }}"]
      health_check: "{{ users_sshd_check if users_closes_sshd else [] }}"
      health_check_output: "{{ 'allowgroups root' if users_closes_sshd else '' }}"
      timeout: 10
      hint: /etc/ssh/sshd_config must have the line `Include /etc/ssh/sshd_config.d/*.conf`.
