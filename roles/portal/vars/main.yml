---
portal_by_os:
  debian:
    # python-pam imports six, and not every package of it says so.
    packages: [nginx, ssl-cert, gunicorn, python3-flask, python3-flaskext.wtf, python3-pampy, python3-six]
    desktop_packages: [novnc, python3-wsproto]
    rest_packages: [slurmrestd, slurm-wlm-jwt-plugin]
    novnc: /usr/share/novnc
    nginx_user: www-data
    nginx_group: www-data
    # It takes port 80, which Ganglia may have.
    files: [{path: /etc/nginx/sites-enabled/default, absent: true}]
    makes_certificate: false
    certificate: /etc/ssl/certs/ssl-cert-snakeoil.pem
    key: /etc/ssl/private/ssl-cert-snakeoil.key
    pam: ["@include common-auth", "@include common-account"]
  debian source:
    rest_packages: [slurm-smd-slurmrestd]
  el:
    packages: [nginx, openssl, python3-gunicorn, python3-flask, python3-flask-wtf, python3-pam, python3-six]
    desktop_packages: [novnc, python3-wsproto]
    rest_packages: [slurm-slurmrestd]
    novnc: /usr/share/novnc
    nginx_user: nginx
    nginx_group: nginx
    files:
      # The shipped one has a server on port 80.
      - {path: /etc/nginx/nginx.conf, source: nginx.conf}
      - {path: /etc/systemd/system/motley-certificate.service, template: motley-certificate.service.j2}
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
  rest: false
  uid: 64033
  has_accounting: false
  software: ""
  gmetad: ""
  gpu_clusters: []
portal_given: "{{ portal_defaults | combine(portal_site) }}"
portal_home: /usr/local/lib/motley-portal
portal_program: "{{ (portal_home ~ '/motley_portal') | motley.hpc.portal_program }}"
portal_code: "{{ portal_program | map(attribute='path') | reject('search', '/static/') }}"
portal_nginx: /etc/nginx/conf.d/motley-portal.conf
portal_gate: /run/motley-gate/socket
portal_socket: /run/motley-portal/socket
portal_rest_socket: /run/motley-rest/socket
portal_port_unit: /etc/systemd/system/motley-portal-port.service
portal_guards_port: "{{ portal_given.port > 1023 }}"
portal_has_rest: "{{ portal_given.rest }}"
portal_packages: >-
  {{ portal_system.packages
     + (['nftables'] if portal_guards_port else [])
     + (portal_system.desktop_packages if portal_given.desktops else [])
     + (portal_system.rest_packages if portal_given.rest and portal_slurm.install else []) }}
portal_files:
  - {path: "{path}", source: "{source}", each: "{{ portal_program }}"}
  - {path: /etc/motley/portal.json, template: portal.json.j2}
  - {path: /etc/pam.d/motley-portal, template: pam.j2}
  - {path: /etc/systemd/system/motley-gate.service, template: motley-gate.service.j2}
  - {path: /etc/systemd/system/motley-portal.service, template: motley-portal.service.j2}
  - {path: /etc/systemd/system/slurmrestd.service, template: slurmrestd.service.j2, when: "{{ portal_has_rest }}"}
  - {path: /etc/motley/portal.nft, template: portal.nft.j2, when: "{{ portal_guards_port }}"}
  - {path: "{{ portal_port_unit }}", source: motley-portal-port.service, when: "{{ portal_guards_port }}"}
  - {path: "{{ portal_nginx }}", template: nginx.conf.j2}
portal_selinux_rules:
  - (allow httpd_t var_run_t (sock_file (write)))
  - (allow httpd_t unconfined_service_t (unix_stream_socket (connectto)))
portal_selinux_port_rules: [(allow httpd_t port_type (tcp_socket (name_bind)))]

portal_state:
  when: "{{ portal_enabled | bool }}"
  groups:
    - {name: motley-portal, gid: "{{ portal_given.uid }}"}
  users:
    - {name: motley-portal, uid: "{{ portal_given.uid }}", group: motley-portal}
  packages: "{{ portal_packages }}"
  files: "{{ portal_files + portal_system.files }}"
  selinux:
    rules: "{{ portal_selinux_rules + ([] if portal_given.port in (443, 8443) else portal_selinux_port_rules) }}"
  services:
    - {name: motley-certificate, when: "{{ portal_system.makes_certificate }}"}
    - {name: motley-portal-port, reload_on: [/etc/motley/portal.nft, "{{ portal_port_unit }}"], when: "{{ portal_guards_port }}"}
    - name: motley-gate
      restart_on: "{{ ['/etc/systemd/system/motley-gate.service'] + portal_code }}"
      answers: [test, -S, "{{ portal_gate }}"]
    - name: motley-portal
      restart_on: "{{ ['/etc/systemd/system/motley-portal.service'] + portal_code }}"
    - name: slurmrestd
      restart_on: [/etc/systemd/system/slurmrestd.service, "{{ portal_slurm.prefix }}/sbin/slurmrestd"]
      answers: [test, -S, "{{ portal_rest_socket }}"]
      when: "{{ portal_has_rest }}"
    - name: nginx
      reload_on: [/etc/nginx/nginx.conf, "{{ portal_nginx }}", "{{ portal_given.certificate }}"]
      answers: [/usr/sbin/nginx, -t]
      hint: Are the files of `portal.certificate` and `portal.key` on this host, and is the port free?
