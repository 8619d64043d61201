---
ethernet_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
ethernet_links: "{{ lookup('motley.hpc.table', 'ethernet', default=[]) }}"
ethernet_seconds: 120
