---
user_limits_by_os:
  debian:
    packages: [libpam-systemd]
  el:
    packages: [systemd-pam]
  openeuler:
    packages: [systemd]
user_limits_system: "{{ user_limits_by_os | motley.hpc.for_os(user_limits_os) }}"

user_limits_state:
  packages: "{{ user_limits_system.packages }}"
  files:
    - {path: /etc/systemd/system/user-.slice.d/50-motley.conf, template: slice.conf.j2}
    # With the same name, it takes the place of the file above.
    - {path: /etc/systemd/system/user-0.slice.d/50-motley.conf, content: "# Managed by Motley. Root has no limits.\n"}
