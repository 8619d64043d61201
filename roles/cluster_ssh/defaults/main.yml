---
cluster_ssh_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
cluster_ssh_is_client: "{{ motley_host.ssh.is_client | default(true) }}"
cluster_ssh_is_server: "{{ motley_host.ssh.is_server | default(true) }}"
cluster_ssh_authority: "{{ '' if not cluster_ssh_is_client else lookup('motley.hpc.secret', 'ssh_authority') | b64decode if motley_site is defined else omit }}"
cluster_ssh_names: "{{ lookup('motley.hpc.table', 'ssh_names', default=[]) or [inventory_hostname | lower] }}"
cluster_ssh_clients: "{{ lookup('motley.hpc.table', 'ssh_clients', default=[]) if cluster_ssh_is_server else [] }}"
cluster_ssh_shared_key: "{{ lookup('motley.hpc.secret', 'login_host_key') | b64decode if motley_host.ssh.shares_key | default(false) else '' }}"
