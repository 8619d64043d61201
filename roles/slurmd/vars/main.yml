---
slurmd_by_os:
  debian:
    packages: [slurmd]
  debian source:
    packages: [slurm-smd-slurmd]
  el:
    packages: [slurm-slurmd]
  el openhpc:
    packages: [slurm-slurmd-ohpc]
slurmd_system: "{{ slurmd_by_os | motley.hpc.for_os(slurmd_os, slurmd_origin) }}"
slurmd_unit: /etc/systemd/system/slurmd.service
slurmd_conf_file: "{{ '/run/slurm/conf' if slurmd_conf_servers else slurmd_conf_dir }}/slurm.conf"
slurmd_guard: /usr/local/sbin/motley-mount-guard
slurmd_mount_units: "{{ slurmd_mounts | motley.hpc.mount_units }}"

slurmd_state:
  packages: "{{ slurmd_system.packages if slurmd_install else [] }}"
  directories:
    - {path: /var/lib/slurm/slurmd}
    - {path: "{item}", keep_existing: true, each: "{{ slurmd_spool | motley.hpc.spool_parents }}"}
  files:
    - {path: "{{ slurmd_unit }}", template: slurmd.service.j2}
    - path: /etc/logrotate.d/slurmd
      template: logrotate.j2
      item: {daemon: slurmd, log: "{{ slurmd_log | motley.hpc.log_glob }}", keep: "{{ slurmd_kept_logs }}"}
      when: "{{ slurmd_log }}"
    - {path: "{{ slurmd_guard }}", template: mount-guard.j2, mode: "0755", when: "{{ slurmd_mounts }}"}
    - {path: /etc/systemd/system/motley-mount-guard.service, template: mount-guard.service.j2, when: "{{ slurmd_mounts }}"}
    - path: /etc/systemd/system/{item}.d/motley-guard.conf
      content: "[Unit]\nWants=motley-mount-guard.service\n"
      each: "{{ slurmd_mount_units }}"
  services:
    # Running jobs outlive a restart of slurmd.
    - name: slurmd
      restart_on:
        - "{{ slurmd_unit }}"
        - "{{ slurmd_prefix }}/sbin/slurmd"
        - {path: "{{ slurmd_conf_dir }}/{item}", each: [slurm.conf, cgroup.conf, gres.conf, topology.conf, job_container.conf]}
        - "{{ slurmd_site_files }}"
      health_check: [env, "SLURM_CONF={{ slurmd_conf_file }}", "{{ slurmd_prefix }}/bin/scontrol", show, slurmd]
      log: "{{ slurmd_log }}"
      hint: A new node must be known to the controller first, so apply to the controller too.
    - {name: motley-mount-guard, when: "{{ slurmd_mounts }}"}
