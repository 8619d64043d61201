---
firewall_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
firewall_enabled: true
firewall_rules: "{{ motley_host.firewall_rules | default([]) }}"
