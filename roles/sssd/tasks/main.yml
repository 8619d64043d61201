---
- name: Users come from the site's directory
  motley.hpc.state:
    state: "{{ sssd_state }}"

- name: PAM and the name service use sssd
  motley.hpc.authselect:
    profile: "{{ sssd_system.profile }}"
  when: sssd_system.profile | length > 0
