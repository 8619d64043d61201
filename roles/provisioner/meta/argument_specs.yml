---
argument_specs:
  main:
    short_description: Serves DHCP, TFTP and HTTP, so that listed machines can be installed over the network
    description:
      - It answers only the MAC addresses that it lists. A machine is told to boot from its disk, unless `motley provision` has armed it for an install.
      - >-
        In a site that has `provisioning`, the host with the role provisioner gets it, or else the first controller. It follows `provisioning` and the
        MAC addresses of the groups' `interfaces`.
    options:
      provisioner_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      provisioner_enabled:
        description: With false, the role removes what it has put on the host.
        type: bool
      provisioner_site:
        description: >-
          The install network. It has this host's address, the subnet, and range and hosts as dnsmasq takes them. It may also have gateway, dns, port
          and uid.
        type: dict
        required: true
      provisioner_dnsmasq:
        description: Further lines for dnsmasq's configuration.
        type: list
        elements: str
    examples: |
      - name: The head node boots two machines on the network where it is 10.1.0.1
        hosts: head1
        become: true
        vars:
          provisioner_site:
            address: 10.1.0.1
            subnet: 10.1.0.0/16
            range: 10.1.0.0,static,255.255.0.0
            hosts: |
              02:00:00:00:00:11,10.1.0.11,node1
              02:00:00:00:00:12,10.1.0.12,node2
        roles:
          - motley.hpc.provisioner
