---
- name: The portal is served over HTTPS
  motley.hpc.state:
    state: "{{ portal_state }}"

- name: The kernel keeps users from serving the portal's port
  motley.hpc.nft_table:
    table: motley_portal
    unit: motley-portal-port
  when: portal_guards_port
