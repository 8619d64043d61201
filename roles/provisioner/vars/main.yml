---
provisioner_by_os:
  all:
    from_another_release: {}
  debian:
    packages: [dnsmasq-base, nginx, iproute2, ipxe]
    ipxe: /usr/lib/ipxe
    # By DHCP's number for the firmware.
    loaders: {0: undionly.kpxe, 7: ipxe-amd64.efi, 9: ipxe-amd64.efi, 11: ipxe-arm64.efi}
    # It would listen on every network.
    nginx_default: /etc/nginx/sites-enabled/default
  debian12:
    packages: [dnsmasq-base, nginx, iproute2]
    # Debian 12's own iPXE has no ARM build.
    from_another_release: {suite: trixie, packages: [ipxe]}
  ubuntu:
    # Ubuntu's iPXE has no ARM build.
    loaders: {7: ipxe.efi, 9: ipxe.efi, 11: ""}
  el:
    packages: [dnsmasq, nginx, iproute, ipxe-bootimgs-x86, ipxe-bootimgs-aarch64]
    ipxe: /usr/share/ipxe
    loaders: {0: undionly.kpxe, 7: ipxe-x86_64.efi, 9: ipxe-x86_64.efi, 11: arm64-efi/snponly.efi}
    nginx_default: ""
  openeuler:
    packages: [dnsmasq, nginx, iproute, ipxe-bootimgs]
provisioner_system: "{{ provisioner_by_os | motley.hpc.for_os(provisioner_os) }}"
provisioner_defaults: {port: 8069, uid: 64034, gateway: "", dns: []}
provisioner_given: "{{ provisioner_defaults | combine(provisioner_site) }}"
provisioner_home: /etc/motley/install
# `provision` makes a folder here for each armed machine, named after its address.
provisioner_armed: /run/motley-install

provisioner_state:
  when: "{{ provisioner_enabled | bool }}"
  groups:
    - {name: motley-install, gid: "{{ provisioner_given.uid }}"}
  users:
    - {name: motley-install, uid: "{{ provisioner_given.uid }}", group: motley-install}
  packages: "{{ provisioner_system.packages }}"
  from_another_release: "{{ provisioner_system.from_another_release }}"
  files:
    - {path: "{{ provisioner_home }}/dnsmasq.conf", template: dnsmasq.conf.j2, validate: [dnsmasq, --test, "--conf-file=%s"]}
    - {path: "{{ provisioner_home }}/hosts", template: hosts.j2}
    - {path: "{{ provisioner_home }}/nginx.conf", template: nginx.conf.j2}
    - {path: /etc/systemd/system/motley-dhcp.service, template: motley-dhcp.service.j2}
    - {path: /etc/systemd/system/motley-install.service, template: motley-install.service.j2}
    # A file has one role, and the portal has this one too.
    - path: "{{ provisioner_system.nginx_default }}"
      absent: true
      when: "{{ provisioner_system.nginx_default and 'portal' not in motley_host.roles | default([]) }}"
  services:
    - name: motley-install
      restart_on: [/etc/systemd/system/motley-install.service, "{{ provisioner_home }}/nginx.conf"]
      hint: Is `provisioning.port` free, and has this host its address on that network?
    - name: motley-dhcp
      restart_on: [/etc/systemd/system/motley-dhcp.service, "{{ provisioner_home }}/dnsmasq.conf", "{{ provisioner_home }}/hosts"]
      hint: Does another DHCP or TFTP server run on this host?
