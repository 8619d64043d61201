---
argument_specs:
  main:
    short_description: Runs Prometheus and Alertmanager, which report each fault when it starts and when it ends
    description:
      - Both listen only on the host itself, and only root can reach them. Each target needs the role `metrics`.
      - In a site that has `alerts`, two hosts get it. One watches the cluster, and the other only watches that one.
    options:
      alerts_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      alerts_is_watcher:
        description: Whether this host only reports that its targets can no longer send alerts.
        type: bool
      alerts_table:
        description: What a site gives to the variables below.
        type: dict
      alerts_targets:
        description: Prometheus's targets. Each has `targets`, with the address of a node_exporter, and `labels`, with its `cluster` and `host`.
        type: list
        elements: dict
      alerts_mail_to:
        description: The addresses that get each alert.
        type: list
        elements: str
      alerts_relay:
        description: The SMTP server. It has a host, a port and a sender, and may have uses_tls and a user.
        type: dict
      alerts_relay_password:
        description: That user's password.
        no_log: true
      alerts_webhook:
        description: A URL that gets each alert. Empty for none.
        no_log: true
      alerts_more_rules:
        description: Further groups of Prometheus's rules.
        type: list
        elements: dict
      alerts_gather_seconds:
        description: How long a new fault waits for others of its kind, so that they make one message.
        type: int
      alerts_update_seconds:
        description: The least time between two messages about one kind of fault.
        type: int
    examples: |
      - name: A webhook hears of it when node1 is down
        hosts: head1
        become: true
        vars:
          alerts_targets:
            - {targets: ["node1.example.org:9100"], labels: {cluster: example, host: node1}}
          alerts_webhook: http://chat.example.org:8080/hook
        roles:
          - motley.hpc.alerts
