---
chrony_by_os:
  debian:
    service: chrony
    conf_file: /etc/chrony/chrony.conf
    options_file: /etc/default/chrony
    options_name: DAEMON_OPTS
    pool: 2.debian.pool.ntp.org
  ubuntu:
    pool: ntp.ubuntu.com
  el:
    service: chronyd
    conf_file: /etc/chrony.conf
    options_file: /etc/sysconfig/chronyd
    options_name: OPTIONS
    pool: 2.pool.ntp.org
chrony_system: "{{ chrony_by_os | motley.hpc.for_os(chrony_os) }}"
chrony_drop_in: /etc/systemd/system/{{ chrony_system.service }}.service.d/motley.conf

chrony_state:
  packages: [chrony]
  # Else systemd-timesyncd, which the package replaces, would be removed and go on running.
  start_on_install: true
  files:
    - path: "{{ chrony_system.conf_file }}"
      template: chrony.conf.j2
      validate: [chronyd, -p, -f, "%s"]
    - path: "{{ chrony_system.options_file }}"
      template: options.j2
    - path: "{{ chrony_drop_in }}"
      template: no-clock.conf.j2
      when: "{{ not chrony_sets_clock }}"
  services:
    - name: "{{ chrony_system.service }}"
      restart_on: ["{{ chrony_system.conf_file }}", "{{ chrony_system.options_file }}", "{{ chrony_drop_in }}"]
      health_check: [chronyc, -n, tracking]
