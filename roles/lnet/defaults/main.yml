---
lnet_config: "{{ lookup('motley.hpc.table', 'lnet', default=omit) }}"
lnet_is_server: "{{ 'lustre_server' in motley_host.roles | default([]) }}"
lnet_is_handed_over: "{{ not motley_host.is_managed | default(true) }}"
lnet_mounts: "{{ motley_host.lustre.mounts | default([]) }}"
lnet_mgs_nids: "{{ motley_host.lustre.mgs_nids | default([]) }}"
lnet_interface_wait: 120
lnet_ping_wait: 180
