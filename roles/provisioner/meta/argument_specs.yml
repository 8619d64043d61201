---
argument_specs:
  main:
    short_description: Serves DHCP, TFTP and HTTP to the machines that the site lists, on one network
    options:
      provisioner_os:
        description: The OS and its major version, like debian13.
        type: str
      provisioner_enabled:
        description: False takes the services away.
        type: bool
      provisioner_site:
        description: The keys of `provisioning`; address, subnet, and dnsmasq's range and hosts.
        type: dict
      provisioner_dnsmasq:
        description: Further lines for dnsmasq.
        type: list
        elements: str
