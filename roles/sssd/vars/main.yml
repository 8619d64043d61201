---
sssd_by_os:
  all:
    conf_mode: "0600"
  debian:
    packages: [sssd-tools, libnss-sss, libpam-sss]
    ad_packages: [sssd-ad, adcli, libnss-systemd]
    join_packages: [adcli, libsasl2-modules-gssapi-mit]
    system_ca_file: /etc/ssl/certs/ca-certificates.crt
    # Its packages edit PAM and nsswitch.conf themselves.
    profile: ""
  debian13:
    # Its unit makes them so at every start.
    conf_mode: "0640"
  el:
    packages: [sssd-tools, sssd-client]
    ad_packages: [sssd-ad, adcli]
    join_packages: [adcli]
    system_ca_file: /etc/pki/tls/certs/ca-bundle.crt
    profile: sssd
sssd_system: "{{ sssd_by_os | motley.hpc.for_os(sssd_os) }}"
sssd_ca_path: /etc/sssd/motley-ca.pem
sssd_password_path: /etc/sssd/conf.d/motley-password.conf
sssd_kerberos_path: /etc/systemd/system/sssd.service.d/motley-kerberos.conf
sssd_ldap_settings:
  id_provider: ldap
  auth_provider: ldap
  ldap_uri: "{{ sssd_uris | join(',') }}"
  ldap_search_base: "{{ sssd_base }}"
  ldap_id_use_start_tls: "true"
  ldap_tls_cacert: "{{ sssd_ca_path if sssd_ca_file else sssd_system.system_ca_file }}"
sssd_computer: "{{ inventory_hostname_short | motley.hpc.computer_name(sssd_prefix) }}"
sssd_full_name: "{{ inventory_hostname_short }}.{{ sssd_host_domain or sssd_domain }}"
sssd_ad_settings:
  id_provider: ad
  # Unlike `simple`, it refuses a disabled or expired account that comes with an SSH key.
  access_provider: ad
  ad_domain: "{{ sssd_domain }}"
  ad_enabled_domains: "{{ sssd_domain }}"
  ad_server: "{{ sssd_servers | join(',') or '_srv_' }}"
  ad_hostname: "{{ sssd_full_name }}"
  ldap_sasl_authid: "{{ sssd_computer }}$"
  # The domain's policies are written for its Windows machines.
  ad_gpo_access_control: disabled
  dyndns_update: "false"
  ldap_id_mapping: "{{ 'true' if sssd_id_mapping else 'false' }}"
  override_homedir: "{{ sssd_homes }}/%u"
  default_shell: /bin/bash
  cache_credentials: "true"
  # Listing a group of thousands would take minutes. A user's own groups are still known.
  ignore_group_members: "true"
  entry_cache_timeout: "{{ 5400 if sssd_knows_everyone else 120 }}"
  refresh_expired_interval: "{{ 4000 if sssd_knows_everyone else 0 }}"
sssd_settings: "{{ sssd_ad_settings if sssd_domain else sssd_ldap_settings }}"
sssd_bundled:
  packages: "{{ sssd_system.join_packages if sssd_domain else [] }}"

sssd_state:
  packages:
    - "{{ sssd_system.packages }}"
    - "{{ sssd_system.ad_packages if sssd_domain else ['sssd-ldap', 'ca-certificates'] }}"
  files:
    - path: /etc/sssd/sssd.conf
      template: sssd.conf.j2
      validate: [sssctl, config-check, --config, "%s", --snippet, /etc/sssd/conf.d]
      mode: "{{ sssd_system.conf_mode }}"
    - path: "{{ sssd_password_path }}"
      template: password.conf.j2
      mode: "{{ sssd_system.conf_mode }}"
      secret: true
      when: "{{ sssd_bind_dn }}"
    - {path: "/etc/systemd/system/sssd-{item}.socket.d/motley.conf", source: unused.conf, each: [nss, pam, pam-priv, pac]}
    - {path: /etc/sssd/motley-krb5.conf, source: krb5.conf, when: "{{ sssd_domain }}"}
    - {path: "{{ sssd_kerberos_path }}", source: kerberos.conf, when: "{{ sssd_domain }}"}
    - path: "{{ sssd_ca_path }}"
      text: "{{ sssd_ca_file }}"
      when: "{{ sssd_ca_file }}"
    - path: "{{ sssd_slurm_conf_dir }}/motley-{item}.d/00-identity"
      template: identity.j2
      mode: "0755"
      each: [prolog, epilog]
      when: "{{ sssd_domain and sssd_runs_jobs }}"
  services:
    - name: sssd
      restart_on: [/etc/sssd/sssd.conf, "{{ sssd_password_path }}", "{{ sssd_ca_path }}", "{{ sssd_kerberos_path }}"]
