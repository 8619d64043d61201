---
ganglia_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
ganglia_grid: "{{ motley_site.name | default('cluster') }}"
ganglia_clusters: "{{ lookup('motley.hpc.table', 'ganglia', default=[]) }}"
ganglia_senders: "{{ motley_time.clients | default('all') }}"
ganglia_allow: "{{ motley_monitoring.allow | default([]) }}"
ganglia_certificate: "{{ motley_monitoring.certificate | default('', true) }}"
ganglia_key: "{{ motley_monitoring.key | default('', true) }}"
ganglia_readers: []
ganglia_user: admin
ganglia_password: "{{ '' if motley_site is defined else omit }}"
