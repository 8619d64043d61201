---
sssd_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
sssd_uris: "{{ motley_ldap.uri | default(omit) }}"
sssd_base: "{{ motley_ldap.base | default(omit) }}"
sssd_bind_dn: "{{ motley_ldap.bind_dn | default('') }}"
sssd_bind_password: "{{ lookup('motley.hpc.secret', 'ldap_bind_password') | b64decode if sssd_bind_dn else '' }}"
sssd_ca_file: "{{ motley_ldap.ca_file | default('') }}"
sssd_options: "{{ motley_ldap.options | default({}) }}"
