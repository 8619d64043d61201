---
firewall_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
firewall_enabled: "{{ motley_host is undefined or 'motley_firewall' in group_names }}"
firewall_rules: "{{ motley_host.firewall_rules | default([]) }}"
