---
user_limits_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
user_limits_cpus: "{{ motley_host.per_user.cpus | default(0) }}"
user_limits_memory_mib: "{{ motley_host.per_user.memory | default(0) }}"
