---
torque_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
torque_enabled: "{{ motley_host is undefined or 'motley_torque' in group_names }}"
torque_install: "{{ motley_scheduler.install | default(true) }}"
torque_prefix: "{{ motley_scheduler.prefix | default('/usr') }}"
torque_origin: "{{ motley_scheduler.origin | default('distribution') }}"
