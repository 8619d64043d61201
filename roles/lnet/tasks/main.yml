---
- name: LNet's files are in place
  motley.hpc.state:
    state: "{{ lnet_state }}"

# Each task ends on all hosts before the next begins, which gives the order.
- name: LNet is up on the routers
  motley.hpc.lnet:
    config: "{{ lnet_config }}"
    mounts: "{{ lnet_mounts }}"
  when: lnet_config.forwarding | default(false)

- name: LNet is up on the servers
  motley.hpc.lnet:
    config: "{{ lnet_config }}"
    mounts: "{{ lnet_mounts }}"
  when: lnet_is_server

- name: LNet is up on the clients, and reaches each MGS
  motley.hpc.lnet:
    config: "{{ lnet_config }}"
    mounts: "{{ lnet_mounts }}"
    mgs_nids: "{{ lnet_mgs_nids }}"
    timeout: "{{ lnet_ping_wait }}"
  when: lnet_mounts | length > 0 or not (lnet_is_server or lnet_config.forwarding | default(false))
