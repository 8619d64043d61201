---
login_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
login_install: "{{ motley_scheduler.install | default(true) }}"
login_prefix: "{{ motley_scheduler.prefix | default('/usr') }}"
login_conf_servers: "{{ motley_scheduler.conf_servers if motley_host.runs_sackd | default(false) else [] }}"
login_origin: "{{ motley_scheduler.origin | default('distribution') }}"
login_user: "{{ motley_scheduler.user | default('slurm') }}"
