---
preflight_slurm_account: "{{ [{'name': 'slurm', 'uid': preflight_slurm_uid, 'gid': preflight_slurm_uid}] if preflight_slurm_uid else [] }}"
preflight_slurm_uid: "{{ motley_scheduler.uid if 'motley_slurmdbd' in group_names else preflight_slurm.uid | default(0) }}"
preflight_software_account:
  - {name: motley-software, uid: "{{ motley_host.software.uid | default(0) }}", gid: "{{ motley_host.software.uid | default(0) }}"}
preflight_accounts: "{{ preflight_slurm_account + (preflight_software_account if 'motley_modules' in group_names else []) }}"
# munge_key is defined here only where the site sets it itself.
preflight_checks_key: "{{ 'motley_munge' in group_names and munge_key is undefined }}"
preflight_traffic_here: {roles: "{{ motley_host.roles | default([]) }}", is_managed: "{{ 'motley_firewall' in group_names }}"}
preflight_asks_server: "{{ 'motley_slurmdbd' in group_names and motley_database.is_external }}"
