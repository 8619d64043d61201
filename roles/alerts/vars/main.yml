---
alerts_by_os:
  debian:
    packages: [prometheus, prometheus-alertmanager]
    alertmanager: prometheus-alertmanager
  debian13:
    packages: [prometheus, promtool, prometheus-alertmanager]
  el:
    packages: [golang-github-prometheus, alertmanager]
    alertmanager: alertmanager
alerts_system: "{{ alerts_by_os | motley.hpc.for_os(alerts_os) }}"
alerts_ports_unit: /etc/systemd/system/motley-alerts-ports.service
alerts_rule_files:
  - path: /etc/motley/alerts/rules.yml
    source: "{{ 'watcher.yml' if alerts_is_watcher else 'rules.yml' }}"
    validate: [promtool, check, rules, "%s"]
  - {path: /etc/motley/alerts/more-rules.yml, template: more-rules.yml.j2, validate: [promtool, check, rules, "%s"]}

alerts_state:
  packages: ["{{ alerts_system.packages }}", nftables, ca-certificates]
  directories:
    - {path: "/var/lib/motley-{item}", owner: prometheus, group: prometheus, mode: "0700", each: [prometheus, alertmanager]}
  files:
    - "{{ alerts_rule_files }}"
    - {path: /etc/motley/alerts/targets.json, template: targets.json.j2}
    - {path: /etc/motley/alerts/prometheus.yml, source: prometheus.yml, validate: [promtool, check, config, --syntax-only, "%s"]}
    - path: /etc/motley/alerts/alertmanager.yml
      template: alertmanager.yml.j2
      secret: true
      redacted: [alerts_webhook, alerts_relay_password]
      group: prometheus
      mode: "0640"
    - {path: /etc/motley/alerts/ports.nft, source: ports.nft}
    - path: "{{ alerts_ports_unit }}"
      template: nftables.service.j2
      item: {description: Keeps users from Prometheus and Alertmanager, table: motley_alerts, rules: /etc/motley/alerts/ports.nft}
    - {path: /etc/systemd/system/motley-prometheus.service, source: motley-prometheus.service}
    - {path: /etc/systemd/system/motley-alertmanager.service, template: motley-alertmanager.service.j2}
    - path: /etc/systemd/system/{item}.service.d/motley.conf
      source: unused.conf
      each: [prometheus, "{{ alerts_system.alertmanager }}"]
  services:
    - {name: motley-alerts-ports, reload_on: [/etc/motley/alerts/ports.nft, "{{ alerts_ports_unit }}"]}
    - name: motley-alertmanager
      restart_on: [/etc/systemd/system/motley-alertmanager.service]
      reload_on: [/etc/motley/alerts/alertmanager.yml]
      health_check: [amtool, --alertmanager.url=http://127.0.0.1:9093, config, show]
      hint: Is port 9093 free? With an Alertmanager of your own, set `alerts.managed` to false.
    - name: motley-prometheus
      restart_on: [/etc/systemd/system/motley-prometheus.service]
      reload_on: [/etc/motley/alerts/prometheus.yml, "{{ alerts_rule_files }}"]
      health_check: [promtool, query, instant, "http://127.0.0.1:9090", "1"]
      hint: Is port 9090 free? With a Prometheus of your own, set `alerts.managed` to false.
