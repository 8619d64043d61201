---
members_by_os:
  debian:
    packages: [ldap-utils]
    system_ca_file: /etc/ssl/certs/ca-certificates.crt
  el:
    packages: [openldap-clients]
    system_ca_file: /etc/pki/tls/certs/ca-bundle.crt
members_system: "{{ members_by_os | motley.hpc.for_os(members_os) }}"
members_settings:
  domain: "{{ members_domain }}"
  servers: "{{ members_servers }}"
  allow: "{{ members_allowed }}"
  uris: "{{ members_uris }}"
  base: "{{ members_base }}"
  bind_dn: "{{ members_bind_dn }}"
  ca_file: "{{ '/etc/sssd/motley-ca.pem' if members_has_own_ca else members_system.system_ca_file }}"
  groups: "{{ members_groups }}"
  patterns: "{{ members_patterns }}"
  homes: "{{ members_homes }}"
  keeps_accounts: "{{ members_keeps_accounts }}"
  caches: "{{ members_caches }}"
  prefix: "{{ members_slurm_prefix }}"
  conf_dir: "{{ members_slurm_conf_dir }}"
members_timer: /etc/systemd/system/motley-members.timer

members_state:
  packages: "{{ members_system.packages }}"
  files:
    - "{{ 'directory/rounds' | motley.hpc.module_files('/usr/local/lib/motley/module_utils') }}"
    - {path: /usr/local/sbin/motley-members, source: motley-members, mode: "0755"}
    - {path: /etc/motley/directory.json, template: directory.json.j2}
    - {path: /etc/motley/directory-krb5.conf, template: krb5.conf.j2, when: "{{ members_domain }}"}
    - path: /etc/motley/directory-password
      content: "{{ members_bind_password }}"
      secret: true
      mode: "0600"
      when: "{{ members_bind_dn }}"
    - {path: /etc/systemd/system/motley-members.service, source: motley-members.service}
    - {path: "{{ members_timer }}", template: motley-members.timer.j2}
  services:
    - {name: motley-members.timer, restart_on: ["{{ members_timer }}"]}
