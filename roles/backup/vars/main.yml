---
backup_by_os:
  debian:
    packages: [age]
    database_packages: [mariadb-client]
  el:
    packages: [age, tar]
    database_packages: [mariadb]
backup_system: "{{ backup_by_os | motley.hpc.for_os(backup_os) }}"
backup_slurm_defaults: {uid: 64030, user: slurm, prefix: /usr, conf_dir: /etc/slurm, state_dir: /var/lib/slurm/slurmctld}
backup_scheduler: "{{ backup_slurm_defaults | combine(backup_slurm) }}"
backup_timer: /etc/systemd/system/motley-backup.timer

backup_state:
  when: "{{ backup_parts }}"
  packages:
    - "{{ backup_system.packages }}"
    - "{{ backup_system.database_packages if 'database' in backup_parts else [] }}"
  files:
    - {path: /usr/local/sbin/motley-backup, source: backup.py, mode: "0755"}
    - {path: /etc/motley/backup.json, template: backup.json.j2, secret: true, mode: "0600"}
    - {path: /usr/local/sbin/motley-settle, source: settle.py, mode: "0755", when: "{{ 'state' in backup_parts }}"}
    - {path: /etc/systemd/system/slurmctld.service.d/motley-restore.conf, template: settle.conf.j2, when: "{{ 'state' in backup_parts }}"}
    - {path: /etc/systemd/system/motley-backup.service, template: motley-backup.service.j2, when: "{{ backup_at }}"}
    - {path: "{{ backup_timer }}", template: motley-backup.timer.j2, when: "{{ backup_at }}"}
  services:
    - {name: motley-backup.timer, restart_on: ["{{ backup_timer }}"], when: "{{ backup_at }}"}
