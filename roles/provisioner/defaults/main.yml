---
provisioner_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
provisioner_enabled: "{{ motley_host is undefined or 'motley_provisioner' in group_names }}"
provisioner_site: "{{ lookup('motley.hpc.table', 'provisioner', default=omit) }}"
provisioner_dnsmasq: []
