---
- name: The host is in the domain, if there is one
  motley.hpc.ad_join:
    domain: "{{ sssd_domain }}"
    computer: "{{ sssd_computer if sssd_domain else '' }}"
    full_name: "{{ sssd_full_name if sssd_domain else '' }}"
    servers: "{{ sssd_servers }}"
    ou: "{{ sssd_ou }}"
    join_user: "{{ sssd_join_user }}"
    # A plan only asks whether there is one.
    password: "{{ 'stored' if sssd_join_password and motley_is_planning | default(false) else sssd_join_password }}"
    id_mapping: "{{ sssd_id_mapping }}"
    admitted: "{{ sssd_admitted }}"
    packages: "{{ sssd_bundled.packages }}"

- name: Users come from the site's directory
  motley.hpc.state:
    state: "{{ sssd_state }}"

- name: PAM and the name service use sssd
  motley.hpc.authselect:
    profile: "{{ sssd_system.profile }}"
  when: sssd_system.profile | length > 0
