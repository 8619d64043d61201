---
portal_by_os:
  all:
    desktop_packages: [novnc, python3-wsproto]
    novnc: /usr/share/novnc
    oidc_packages: [python3-authlib, python3-requests, ca-certificates]
  debian:
    packages: [nginx, ssl-cert, gunicorn, python3-flask, python3-flaskext.wtf]
    rest_packages: [slurmrestd, slurm-wlm-jwt-plugin]
    nginx_user: www-data
    # It takes port 80, which Ganglia may have.
    files: [{path: /etc/nginx/sites-enabled/default, absent: true}]
    makes_certificate: false
    certificate: /etc/ssl/certs/ssl-cert-snakeoil.pem
    key: /etc/ssl/private/ssl-cert-snakeoil.key
    # As a substack, it cannot skip the lines of `pam_after`, whether the password is right or wrong.
    pam: [auth substack common-auth, "@include common-account"]
  debian source:
    rest_packages: [slurm-smd-slurmrestd]
  el:
    packages: [nginx, openssl, python3-gunicorn, python3-flask, python3-flask-wtf]
    rest_packages: [slurm-slurmrestd]
    nginx_user: nginx
    # The shipped one has a server on port 80.
    files: [{path: /etc/nginx/nginx.conf, source: nginx.conf}]
    makes_certificate: true
    certificate: /etc/pki/tls/certs/motley-portal.crt
    key: /etc/pki/tls/private/motley-portal.key
    pam: [auth substack password-auth, account include password-auth]
  el openhpc:
    rest_packages: [slurm-ohpc-slurmrestd]
portal_system: "{{ portal_by_os | motley.hpc.for_os(portal_os, portal_origin) }}"
portal_defaults:
  port: 443
  certificate: "{{ portal_system.certificate }}"
  key: "{{ portal_system.key }}"
  folders: []
  max_upload: 1024
  desktops: {}
  apps: []
  apps_port: 446
  sign_in: {}
  templates: {}
  rest: false
  uid: 64033
  has_accounting: false
  has_budgets: false
  software: ""
  has_job_usage: false
portal_given: "{{ portal_defaults | combine(portal_site) }}"
portal_sign_in_defaults: {passwords: true, pam_before: [], pam_after: [], oidc: {}}
portal_sign_in: "{{ portal_sign_in_defaults | combine(portal_given.sign_in) }}"
portal_oidc_defaults: {claim: preferred_username, domain: "", scopes: [openid, profile, email], label: single sign-on}
portal_oidc_ca_source: "{{ portal_sign_in.oidc.ca_file | default('') }}"
portal_oidc_files:
  secret_file: /etc/motley/portal-oidc.secret
  ca_file: "{{ '/etc/motley/portal-oidc-ca.pem' if portal_oidc_ca_source else '' }}"
portal_oidc: "{{ portal_oidc_defaults | combine(portal_sign_in.oidc, portal_oidc_files) }}"
portal_slurm_defaults: {prefix: /usr, conf_dir: /etc/slurm, install: true}
portal_scheduler: "{{ portal_slurm_defaults | combine(portal_slurm) }}"
portal_home: /usr/local/lib/motley-portal
portal_code: "{{ 'motley_portal' | motley.hpc.package_files(portal_home ~ '/motley_portal', without='static') }}"
portal_nginx: /etc/nginx/conf.d/motley-portal.conf
portal_gate: /run/motley-gate/socket
portal_socket: /run/motley-portal/socket
portal_rest_socket: /run/motley-rest/socket
portal_port_unit: /etc/systemd/system/motley-portal-port.service
portal_ports: "{{ [portal_given.port, portal_given.apps_port] if portal_given.apps else [portal_given.port] }}"
portal_guards_port: "{{ portal_ports[0] > 1023 or portal_ports[-1] > 1023 }}"

portal_state:
  when: "{{ portal_enabled | bool }}"
  groups:
    - {name: motley-portal, gid: "{{ portal_given.uid }}"}
  users:
    - {name: motley-portal, uid: "{{ portal_given.uid }}", group: motley-portal}
  packages:
    - "{{ portal_system.packages }}"
    - "{{ ['nftables'] if portal_guards_port else [] }}"
    - "{{ portal_system.desktop_packages if portal_given.desktops else [] }}"
    - "{{ portal_system.oidc_packages if portal_sign_in.oidc else [] }}"
    - "{{ portal_system.rest_packages if portal_given.rest and portal_scheduler.install else [] }}"
  files:
    - "{{ 'motley_portal' | motley.hpc.package_files(portal_home ~ '/motley_portal') }}"
    - path: "{{ portal_oidc_files.secret_file }}"
      template: oidc-secret.j2
      mode: "0600"
      secret: true
      when: "{{ portal_sign_in.oidc }}"
    - {path: "{{ portal_oidc_files.ca_file }}", text: "{{ portal_oidc_ca_source }}", when: "{{ portal_oidc_ca_source }}"}
    - {path: /etc/motley/portal.json, template: portal.json.j2}
    - {path: /etc/pam.d/motley-portal, template: pam.j2}
    - {path: /etc/systemd/system/motley-gate.service, template: motley-gate.service.j2}
    - {path: /etc/systemd/system/motley-portal.service, template: motley-portal.service.j2}
    - {path: /etc/systemd/system/slurmrestd.service, template: slurmrestd.service.j2, when: "{{ portal_given.rest }}"}
    - {path: /etc/motley/portal.nft, template: portal.nft.j2, when: "{{ portal_guards_port }}"}
    - path: "{{ portal_port_unit }}"
      template: nftables.service.j2
      item: {description: Keeps users from serving the portal's port, table: motley_portal, rules: /etc/motley/portal.nft}
      when: "{{ portal_guards_port }}"
    - {path: "{{ portal_nginx }}", template: nginx.conf.j2}
    - "{{ portal_system.files }}"
    - path: /etc/systemd/system/motley-certificate.service
      template: certificate.service.j2
      item: {purpose: the portal, before: nginx, certificate: "{{ portal_system.certificate }}", key: "{{ portal_system.key }}"}
      when: "{{ portal_system.makes_certificate }}"
  selinux:
    rules:
      - (allow httpd_t var_run_t (sock_file (write)))
      - (allow httpd_t unconfined_service_t (unix_stream_socket (connectto)))
      - "{{ [] if portal_ports in ([443], [8443]) else ['(allow httpd_t port_type (tcp_socket (name_bind)))'] }}"
  services:
    - {name: motley-certificate, when: "{{ portal_system.makes_certificate }}"}
    - {name: motley-portal-port, reload_on: [/etc/motley/portal.nft, "{{ portal_port_unit }}"], when: "{{ portal_guards_port }}"}
    - name: motley-gate
      restart_on: [/etc/systemd/system/motley-gate.service, "{{ portal_code }}"]
      health_check: [test, -S, "{{ portal_gate }}"]
    - name: motley-portal
      restart_on: [/etc/systemd/system/motley-portal.service, "{{ portal_code }}"]
    - name: slurmrestd
      restart_on: [/etc/systemd/system/slurmrestd.service, "{{ portal_scheduler.prefix }}/sbin/slurmrestd"]
      health_check: [test, -S, "{{ portal_rest_socket }}"]
      when: "{{ portal_given.rest }}"
    - name: nginx
      reload_on: [/etc/nginx/nginx.conf, "{{ portal_nginx }}", "{{ portal_given.certificate }}"]
      health_check: [/usr/sbin/nginx, -t]
      hint: Are the files of `portal.certificate` and `portal.key` on this host, and is the port free?
