---
portal_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
portal_enabled: "{{ motley_host is undefined or 'motley_portal' in group_names }}"
portal_cluster: "{{ motley_site.name | default('cluster') }}"
portal_slurm: "{{ motley_scheduler | default(omit) }}"
portal_site: "{{ lookup('motley.hpc.table', 'portal', default={}) }}"
portal_offline: "{{ lookup('motley.hpc.table', 'offline', default={}) }}"
portal_least_uid: 1000
portal_oidc_secret: "{{ lookup('motley.hpc.secret', 'oidc_client_secret') | b64decode if portal_site.sign_in.oidc is defined else '' }}"
portal_threads: 64
portal_origin: "{{ motley_scheduler.origin | default('distribution') }}"
