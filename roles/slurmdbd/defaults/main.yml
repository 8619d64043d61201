---
slurmdbd_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
slurmdbd_install: "{{ motley_scheduler.install | default(true) }}"
slurmdbd_prefix: "{{ motley_scheduler.prefix | default('/usr') }}"
slurmdbd_conf_dir: "{{ motley_scheduler.conf_dir | default('/etc/slurm') }}"
slurmdbd_uid: "{{ motley_scheduler.uid | default(64030) }}"
slurmdbd_settings: "{{ motley_database.settings | default(omit) }}"
slurmdbd_password: "{{ lookup('motley.hpc.secret', 'database_password') | b64decode if motley_site is defined else omit }}"
slurmdbd_kept_logs: 12
slurmdbd_takes_tokens: "{{ motley_scheduler.takes_tokens | default(false) }}"
slurmdbd_jwt_key: "{{ lookup('motley.hpc.secret', 'jwt_key') if slurmdbd_takes_tokens else '' }}"
slurmdbd_origin: "{{ motley_scheduler.origin | default('distribution') }}"
slurmdbd_release: "{{ motley_scheduler.version | default('') }}"
slurmdbd_has_external_server: "{{ motley_database.is_external | default(false) }}"
