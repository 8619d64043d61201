---
users_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
users_accounts: "{{ lookup('motley.hpc.table', 'users', default=[]) }}"
users_groups: "{{ lookup('motley.hpc.table', 'groups', default=[]) }}"
users_admins_only: "{{ motley_host.is_for_admins | default(false) }}"
users_admins: "{{ motley_admins | default([]) }}"
users_has_directory: "{{ motley_ldap | default({}) | length > 0 or motley_ad | default({}) | length > 0 }}"
users_allowed: "{{ motley_host.admitted | default([]) if 'motley_adopt' not in group_names else [] }}"
