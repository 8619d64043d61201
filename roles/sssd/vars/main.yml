---
sssd_by_os:
  all:
    conf_mode: "0600"
  debian:
    packages: [sssd-ldap, libnss-sss, libpam-sss, ca-certificates]
    system_ca_file: /etc/ssl/certs/ca-certificates.crt
    # Its packages edit PAM and nsswitch.conf themselves.
    profile: ""
  debian13:
    # Its unit makes them so at every start.
    conf_mode: "0640"
  el:
    packages: [sssd-ldap, sssd-client, ca-certificates]
    system_ca_file: /etc/pki/tls/certs/ca-bundle.crt
    profile: sssd
sssd_system: "{{ sssd_by_os | motley.hpc.for_os(sssd_os) }}"
sssd_ca_path: /etc/sssd/motley-ca.pem
sssd_password_path: /etc/sssd/conf.d/motley-password.conf
sssd_settings:
  id_provider: ldap
  auth_provider: ldap
  ldap_uri: "{{ sssd_uris | join(',') }}"
  ldap_search_base: "{{ sssd_base }}"
  ldap_id_use_start_tls: "true"
  ldap_tls_cacert: "{{ sssd_ca_path if sssd_ca_file else sssd_system.system_ca_file }}"

sssd_state:
  packages: "{{ sssd_system.packages }}"
  files:
    - path: /etc/sssd/sssd.conf
      template: sssd.conf.j2
      mode: "{{ sssd_system.conf_mode }}"
    - path: "{{ sssd_password_path }}"
      template: password.conf.j2
      mode: "{{ sssd_system.conf_mode }}"
      secret: true
      when: "{{ sssd_bind_dn }}"
    - path: "{{ sssd_ca_path }}"
      text: "{{ sssd_ca_file }}"
      when: "{{ sssd_ca_file }}"
  services:
    - name: sssd
      restart_on: [/etc/sssd/sssd.conf, "{{ sssd_password_path }}", "{{ sssd_ca_path }}"]
