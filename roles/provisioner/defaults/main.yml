---
provisioner_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
provisioner_enabled: true
provisioner_site: "{{ lookup('motley.hpc.table', 'provisioner', default={}) }}"
provisioner_dnsmasq: []
