---
alerts_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
alerts_is_watcher: "{{ motley_host.is_alerts_watcher | default(false) }}"
alerts_table: "{{ lookup('motley.hpc.table', 'alerts', default={}) }}"
alerts_targets: "{{ alerts_table['watched' if alerts_is_watcher else 'targets'] | default([]) }}"
alerts_mail_to: "{{ alerts_table.mail | default([]) }}"
alerts_relay: "{{ motley_mail | default({}) }}"
alerts_relay_password: "{{ lookup('motley.hpc.secret', 'mail_password') | b64decode if alerts_mail_to and alerts_relay.user | default('') else '' }}"
alerts_webhook: >-
  {{ lookup('motley.hpc.secret', 'alerts_webhook') | b64decode if alerts_table.webhook_is_stored | default(false)
  else alerts_table.webhook | default('') }}
alerts_more_rules: []
alerts_gather_seconds: 45
alerts_update_seconds: 120
