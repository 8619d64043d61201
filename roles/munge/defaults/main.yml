---
munge_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
munge_key: "{{ lookup('motley.hpc.secret', 'munge_key') if motley_site is defined else omit }}"
munge_uid: 64031
