---
adopt_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
adopt_enabled: "{{ motley_host is undefined or 'motley_adopt' in group_names }}"
adopt_install: "{{ motley_scheduler.install | default(true) }}"
adopt_admins: "{{ motley_admins | default([]) }}"
adopt_module: pam_slurm_adopt.so
adopt_origin: "{{ motley_scheduler.origin | default('distribution') }}"
