---
munge_by_os:
  all:
    packages: [munge]
munge_system: "{{ munge_by_os | motley.hpc.for_os(munge_os) }}"

munge_state:
  groups:
    - {name: munge, gid: "{{ munge_uid }}", keep_existing: true}
  users:
    - {name: munge, uid: "{{ munge_uid }}", group: munge, keep_existing: true}
  packages: "{{ munge_system.packages }}"
  directories:
    - {path: /etc/munge, owner: munge, group: munge, mode: "0700"}
  files:
    - path: /etc/munge/munge.key
      template: munge.key.j2
      encoding: base64
      secret: true
      owner: munge
      group: munge
      mode: "0400"
  services:
    - name: munge
      restart_on: [/etc/munge/munge.key]
      health_check: [munge, --no-input]
