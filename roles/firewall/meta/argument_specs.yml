---
argument_specs:
  main:
    short_description: Closes every port except SSH's and those that the rules open
    description:
      - >-
        It uses a table of its own in nftables on Debian and Ubuntu, and a policy of its own in firewalld on the other systems. Other rules on the
        host stay as they are.
      - >-
        In a site, every host but Lustre's servers gets it if `access.firewall` is true. The rules follow from the host's roles, `access.ports` and
        `access.trusted`.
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
    examples: |
      - name: The head node accepts only SSH, HTTPS and Slurm
        hosts: head1
        become: true
        vars:
          firewall_rules:
            - {why: the portal, protocol: tcp, ports: "443", sources: []}
            - {why: Slurm, protocol: tcp, ports: 6817-6819, sources: [10.1.0.0/16]}
        roles:
          - motley.hpc.firewall
