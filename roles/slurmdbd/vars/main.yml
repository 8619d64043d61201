---
slurmdbd_by_os:
  debian:
    token_packages: [slurm-wlm-jwt-plugin]
    packages: [slurmdbd, slurm-client]
    sql_client: [mariadb-client]
    unwanted: []
  debian source:
    token_packages: []
    packages: [slurm-smd-slurmdbd, slurm-smd-client]
  el:
    token_packages: []
    packages: [slurm-slurmdbd, slurm]
    sql_client: [mariadb]
    unwanted: [/etc/logrotate.d/slurm]
  el openhpc:
    packages: [slurm-slurmdbd-ohpc, slurm-ohpc]
slurmdbd_system: "{{ slurmdbd_by_os | motley.hpc.for_os(slurmdbd_os, slurmdbd_origin) }}"
slurmdbd_packages: ["{{ slurmdbd_system.packages }}", "{{ slurmdbd_system.token_packages if slurmdbd_takes_tokens else [] }}"]
slurmdbd_keys: "{{ ['/etc/motley/slurmdbd-jwt.key'] if slurmdbd_takes_tokens else [] }}"
slurmdbd_unit: /etc/systemd/system/slurmdbd.service
slurmdbd_log: "{{ slurmdbd_settings.LogFile | default('') }}"
# This host may have no slurm.conf.
slurmdbd_client_conf: /etc/motley/slurmdbd-client.conf
slurmdbd_health_check: [env, "SLURM_CONF={{ slurmdbd_client_conf }}", "{{ slurmdbd_prefix }}/bin/sacctmgr", --noheader, show, cluster]
# Before it starts, as it would convert the database.
slurmdbd_release_test: >-
  found=$("$1" -V); case $found in *" $(cat "$0")."*) ;; *) echo "it is $found, and the cluster runs $(cat "$0")"; exit 1;; esac

slurmdbd_state:
  groups:
    - {name: slurm, gid: "{{ slurmdbd_uid }}"}
  users:
    - {name: slurm, uid: "{{ slurmdbd_uid }}", group: slurm}
  packages:
    - logrotate
    - "{{ slurmdbd_system.sql_client if slurmdbd_has_external_server else [] }}"
    - "{{ slurmdbd_packages if slurmdbd_install else [] }}"
  directories:
    - {path: "{{ slurmdbd_conf_dir }}"}
    - {path: /var/log/slurm, owner: slurm, group: slurm}
  files:
    - path: "{{ slurmdbd_conf_dir }}/slurmdbd.conf"
      template: slurmdbd.conf.j2
      secret: true
      redacted: [slurmdbd_password]
      owner: slurm
      group: slurm
      mode: "0600"
    - {path: "{{ slurmdbd_client_conf }}", template: client.conf.j2}
    - {path: "{item}", absent: true, each: "{{ slurmdbd_system.unwanted }}", when: "{{ slurmdbd_install and 'motley_slurm' not in group_names }}"}
    - path: /etc/motley/slurmdbd-release
      content: "{{ slurmdbd_release }}\n"
      validate: [sh, -c, "{{ slurmdbd_release_test }}", "%s", "{{ slurmdbd_prefix }}/sbin/slurmdbd"]
      when: "{{ slurmdbd_release and slurmdbd_install }}"
    - {path: "{{ slurmdbd_unit }}", template: slurmdbd.service.j2}
    - path: /etc/logrotate.d/slurmdbd
      template: logrotate.j2
      item: {daemon: slurmdbd, log: "{{ slurmdbd_log }}", keep: "{{ slurmdbd_kept_logs }}"}
      when: "{{ slurmdbd_log }}"
    - path: "{item}"
      each: "{{ slurmdbd_keys }}"
      template: jwt.key.j2
      encoding: base64
      secret: true
      owner: slurm
      group: slurm
      mode: "0600"
  services:
    - name: slurmdbd
      restart_on: ["{{ slurmdbd_unit }}", "{{ slurmdbd_prefix }}/sbin/slurmdbd", "{{ slurmdbd_conf_dir }}/slurmdbd.conf", "{{ slurmdbd_keys }}"]
      health_check: "{{ slurmdbd_health_check }}"
      log: "{{ slurmdbd_log }}"
