---
mail_settings:
  host: "{{ mail_relay }}"
  port: "{{ mail_port }}"
  domain: "{{ mail_domain }}"
  sender: "{{ mail_sender or 'slurm@' ~ mail_domain }}"
  uses_tls: "{{ mail_uses_tls }}"
  user: "{{ mail_user }}"
  prefix: "{{ mail_slurm_prefix }}"
  conf: "{{ mail_slurm_conf_dir }}/slurm.conf"

mail_state:
  groups:
    - {name: slurm, gid: "{{ mail_slurm_uid }}"}
  users:
    - {name: slurm, uid: "{{ mail_slurm_uid }}", group: slurm}
  packages: "{{ ['ca-certificates'] if mail_uses_tls else [] }}"
  directories:
    - {path: "/var/spool/motley-mail{item}", owner: slurm, group: slurm, mode: "0700", each: ["", /new, /waiting]}
  files:
    - {path: /usr/local/sbin/motley-mail, source: mail.py, mode: "0755"}
    - {path: /etc/motley/mail.json, template: mail.json.j2}
    - path: /etc/motley/mail-password
      content: "{{ mail_password }}"
      secret: true
      owner: slurm
      mode: "0600"
      when: "{{ mail_user }}"
    - {path: "/etc/systemd/system/motley-mail.{item}", source: "motley-mail.{item}", each: [service, path, timer]}
  services:
    - {name: motley-mail.path, restart_on: [/etc/systemd/system/motley-mail.path]}
    - {name: motley-mail.timer, restart_on: [/etc/systemd/system/motley-mail.timer]}
