---
provisioner_by_os:
  debian:
    packages: [dnsmasq-base, nginx, iproute2, ipxe]
    borrowed: {}
    ipxe: /usr/lib/ipxe
    # By DHCP's number for the firmware.
    loaders: {0: undionly.kpxe, 7: ipxe-amd64.efi, 9: ipxe-amd64.efi, 11: ipxe-arm64.efi}
    # It would listen on every network.
    nginx_default: /etc/nginx/sites-enabled/default
  debian12:
    packages: [dnsmasq-base, nginx, iproute2]
    # Its own has no ARM build.
    borrowed: {suite: trixie, packages: [ipxe]}
  ubuntu:
    # It has no ARM build.
    loaders: {7: ipxe.efi, 9: ipxe.efi, 11: ""}
  el:
    packages: [dnsmasq, nginx, iproute, ipxe-bootimgs-x86, ipxe-bootimgs-aarch64]
    borrowed: {}
    ipxe: /usr/share/ipxe
    loaders: {0: undionly.kpxe, 7: ipxe-x86_64.efi, 9: ipxe-x86_64.efi, 11: arm64-efi/snponly.efi}
    nginx_default: ""
  openeuler:
    packages: [dnsmasq, nginx, iproute, ipxe-bootimgs]
provisioner_system: "{{ provisioner_by_os | motley.hpc.for_os(provisioner_os) }}"
provisioner_home: /etc/motley/install
# `provision` makes a folder here for each armed machine, named after its address.
provisioner_armed: /run/motley-install
provisioner_files:
  - {path: "{{ provisioner_home }}/dnsmasq.conf", template: dnsmasq.conf.j2, validate: [dnsmasq, --test, "--conf-file=%s"]}
  - {path: "{{ provisioner_home }}/hosts", template: hosts.j2}
  - {path: "{{ provisioner_home }}/nginx.conf", template: nginx.conf.j2}
  - {path: /etc/systemd/system/motley-dhcp.service, template: motley-dhcp.service.j2}
  - {path: /etc/systemd/system/motley-install.service, template: motley-install.service.j2}
provisioner_roles: "{{ motley_host.roles | default([]) }}"
# A file has one role, and the portal has this one too.
provisioner_nginx_files:
  - path: "{{ provisioner_system.nginx_default }}"
    absent: true
    when: "{{ provisioner_system.nginx_default and 'portal' not in provisioner_roles }}"

provisioner_state:
  when: "{{ provisioner_enabled | bool }}"
  groups:
    - {name: motley-install, gid: "{{ provisioner_site.uid | default(0) }}"}
  users:
    - {name: motley-install, uid: "{{ provisioner_site.uid | default(0) }}", group: motley-install}
  packages: "{{ provisioner_system.packages }}"
  borrowed: "{{ provisioner_system.borrowed }}"
  files: "{{ provisioner_files + provisioner_nginx_files }}"
  services:
    - name: motley-install
      restart_on: [/etc/systemd/system/motley-install.service, "{{ provisioner_home }}/nginx.conf"]
      hint: Is `provisioning.port` free, and has this host its address on that network?
    - name: motley-dhcp
      restart_on: [/etc/systemd/system/motley-dhcp.service, "{{ provisioner_home }}/dnsmasq.conf", "{{ provisioner_home }}/hosts"]
      hint: Does another DHCP or TFTP server run on this host?
