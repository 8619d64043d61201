---
argument_specs:
  main:
    short_description: Serves DHCP, TFTP and HTTP, so that listed machines can be installed over the network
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
