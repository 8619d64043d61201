---
web_app_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
