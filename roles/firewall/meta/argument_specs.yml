---
argument_specs:
  main:
    short_description: Closes every port except SSH's and those that the rules open
    options:
      firewall_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      firewall_enabled:
        description: With false, the role removes what it has put on the host.
        type: bool
      firewall_rules:
        description: >-
          The ports to open. Each rule has protocol, ports, sources and why. The sources are subnets, or an empty list for anywhere, and why is a
          comment.
        type: list
        elements: dict
