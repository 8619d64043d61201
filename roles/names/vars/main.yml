---
names_state:
  hostname: "{{ names_hostname }}"
  files:
    - {path: /etc/hosts, template: hosts.j2, when: "{{ names_hosts }}"}
