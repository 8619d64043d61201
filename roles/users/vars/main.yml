---
users_by_os:
  debian:
    ssh_service: ssh
  el:
    ssh_service: sshd
users_system: "{{ users_by_os | motley.hpc.for_os(users_os) }}"
users_with_keys: "{{ users_accounts | selectattr('ssh_keys', 'defined') | selectattr('ssh_keys') }}"
users_sshd_file: /etc/ssh/sshd_config.d/motley-keys.conf
users_admins_file: /etc/ssh/sshd_config.d/motley-admins.conf
users_always_admitted: "{{ (['root', ansible_user | default('root')] + users_admins) | unique }}"
users_named: "{{ users_accounts | map(attribute='name') | reject('in', users_always_admitted) }}"
# As sshd's patterns.
users_refused: "{{ (['*'] + users_always_admitted | map('regex_replace', '^', '!') | list) if users_has_directory else users_named }}"
users_closes_sshd: "{{ users_admins_only and users_refused | length > 0 }}"
users_sshd_sample: "{{ 'motley-anyone' if users_has_directory else users_named | first | default('') }}"
users_sshd_check: [/usr/sbin/sshd, -T, -C, "user={{ users_sshd_sample }},host=localhost,addr=127.0.0.1"]

# Keys stay out of the homes, which are the users' own and may be closed to root.
users_state:
  groups: "{{ users_groups }}"
  users: "{{ users_accounts }}"
  files:
    - path: /etc/ssh/motley-keys/{name}
      template: authorized_keys.j2
      each: "{{ users_with_keys }}"
    - path: "{{ users_sshd_file }}"
      template: sshd.conf.j2
      validate: [/usr/sbin/sshd, -t, -f, "%s"]
      when: "{{ users_with_keys | length > 0 }}"
    - path: "{{ users_admins_file }}"
      template: admins.conf.j2
      validate: [/usr/sbin/sshd, -t, -f, "%s"]
      when: "{{ users_closes_sshd }}"
  services:
    - name: "{{ users_system.ssh_service }}"
      reload_on: ["{{ users_sshd_file }}", "{{ users_admins_file }}"]
      answers: "{{ users_sshd_check if users_closes_sshd else [] }}"
      answer: "{{ 'allowgroups root' if users_closes_sshd else '' }}"
      timeout: 10
      hint: /etc/ssh/sshd_config must have the line `Include /etc/ssh/sshd_config.d/*.conf`.
