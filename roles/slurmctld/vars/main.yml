---
slurmctld_by_os:
  debian:
    token_packages: [slurm-wlm-jwt-plugin]
    packages: [slurmctld]
  debian source:
    token_packages: []
    packages: [slurm-smd-slurmctld]
  el:
    token_packages: []
    packages: [slurm-slurmctld]
  el openhpc:
    packages: [slurm-slurmctld-ohpc]
slurmctld_system: "{{ slurmctld_by_os | motley.hpc.for_os(slurmctld_os, slurmctld_origin) }}"
slurmctld_packages: ["{{ slurmctld_system.packages }}", "{{ slurmctld_system.token_packages if slurmctld_takes_tokens else [] }}"]
slurmctld_keys: "{{ ['/etc/motley/slurmctld-jwt.key'] if slurmctld_takes_tokens else [] }}"
slurmctld_filter_is_private: "{{ slurmctld_submit_filter | motley.hpc.is_private }}"
slurmctld_unit: /etc/systemd/system/slurmctld.service
slurmctld_scontrol: [env, "SLURM_CONF={{ slurmctld_conf_dir }}/slurm.conf", "{{ slurmctld_prefix }}/bin/scontrol"]
slurmctld_patient_conf: "{{ slurmctld_conf_dir }}/motley-reconfigure.conf"
slurmctld_logs_file: /etc/tmpfiles.d/motley-slurmctld.conf
slurmctld_conf_files:
  - path: "{{ slurmctld_conf_dir }}/{item}"
    each:
      [slurm.conf, cgroup.conf, gres.conf, topology.conf, job_container.conf,
       job_submit.lua, motley_architecture.lua, motley_gpu_types.lua, site_submit.lua]
  - "{{ slurmctld_site_files }}"
slurmctld_settings_files: ["{{ slurmctld_conf_files }}", "{{ slurmctld_keys }}"]
# Before 23.11 a new node needs a restart; and `scontrol reconfigure` reaches only the primary.
slurmctld_reconfigures: "{{ slurmctld_reconfigures_live and slurmctld_is_primary }}"

slurmctld_state:
  packages: "{{ slurmctld_packages if slurmctld_install else [] }}"
  directories:
    - {path: "{{ slurmctld_state_dir }}", owner: "{{ slurmctld_user }}", group: "{{ slurmctld_user }}", mode: "0750"}
  files:
    - {path: "{{ slurmctld_unit }}", template: slurmctld.service.j2}
    - {path: "{{ slurmctld_patient_conf }}", template: reconfigure.conf.j2}
    - path: /etc/logrotate.d/slurmctld
      template: logrotate.j2
      item: {daemon: slurmctld, log: "{{ slurmctld_log }}", keep: "{{ slurmctld_kept_logs }}", create: "{{ slurmctld_log in slurmctld_foreign_logs }}"}
      when: "{{ slurmctld_log }}"
    - path: "{{ slurmctld_conf_dir }}/motley_{item}"
      source: "{item}"
      each: [architecture.lua, gpu_types.lua]
      when: "{{ slurmctld_filters_submissions }}"
    - path: "{{ slurmctld_conf_dir }}/site_submit.lua"
      text: "{{ slurmctld_submit_filter }}"
      group: "{{ 'slurm' if slurmctld_filter_is_private else 'root' }}"
      mode: "{{ '0640' if slurmctld_filter_is_private else '0644' }}"
      when: "{{ slurmctld_submit_filter }}"
    - path: "{{ slurmctld_conf_dir }}/job_submit.lua"
      template: "{{ 'job_submit.lua.j2' if slurmctld_filters_submissions else 'no_filter.lua.j2' }}"
      keep_existing: "{{ not slurmctld_filters_submissions }}"
      when: "{{ slurmctld_filters_submissions or slurmctld_lacks_submit_script }}"
    - {path: "{{ slurmctld_logs_file }}", template: logs.conf.j2, when: "{{ slurmctld_foreign_logs }}"}
    - {path: /etc/motley/members.json, template: members.json.j2}
    - path: "{item}"
      each: "{{ slurmctld_keys }}"
      template: jwt.key.j2
      encoding: base64
      secret: true
      owner: slurm
      group: slurm
      mode: "0600"
  services:
    - name: slurmctld
      restart_on:
        - "{{ slurmctld_unit }}"
        - "{{ slurmctld_prefix }}/sbin/slurmctld"
        - "{{ [slurmctld_logs_file] if slurmctld_foreign_logs else [] }}"
        - "{{ [] if slurmctld_reconfigures else slurmctld_settings_files }}"
      reload_on: "{{ slurmctld_settings_files if slurmctld_reconfigures else [] }}"
      roll_back: "{{ slurmctld_conf_files }}"
      reload: [env, "SLURM_CONF={{ slurmctld_patient_conf }}", "{{ slurmctld_prefix }}/bin/scontrol", reconfigure]
      health_check: ["{{ slurmctld_scontrol }}", ping]
      health_check_output: at {{ inventory_hostname_short }} is UP
      log: "{{ slurmctld_log }}"
      hint: "{{ '' if slurmctld_is_primary else 'A backup needs the state folder of the primary, on storage that both mount.' }}"
