---
names_state:
  hostname: "{{ names_hostname }}"
  files:
    - path: /etc/hosts
      template: hosts.j2
      is_hosts_block: true
      when: "{{ names_hosts | length > 0 }}"
