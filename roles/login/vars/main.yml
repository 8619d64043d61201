---
login_by_os:
  debian:
    packages: [sackd]
  debian source:
    packages: [slurm-smd-sackd]
  el:
    packages: [slurm-sackd]
  el openhpc:
    packages: [slurm-sackd-ohpc]
login_system: "{{ login_by_os | motley.hpc.for_os(login_os, login_origin) }}"
login_unit: /etc/systemd/system/sackd.service

login_state:
  when: "{{ login_conf_servers }}"
  packages: "{{ login_system.packages if login_install else [] }}"
  files:
    - {path: "{{ login_unit }}", template: sackd.service.j2}
  services:
    - name: sackd
      restart_on: ["{{ login_unit }}", "{{ login_prefix }}/sbin/sackd"]
      health_check: [env, SLURM_CONF=/run/slurm/conf/slurm.conf, "{{ login_prefix }}/bin/scontrol", ping]
