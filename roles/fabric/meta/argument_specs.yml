---
argument_specs:
  main:
    short_description: Sets up InfiniBand and Omni-Path, with IPoIB addresses and subnet managers
    description:
      - It installs the RDMA stack and the fabric's tools. At every boot, a unit gives each IPoIB interface its name and address.
      - >-
        In a site, hosts with an interface on an InfiniBand or Omni-Path network get it, unless that network has `managed: false`. It follows
        `networks`, the group's `interfaces`, and `rdma`.
    options:
      fabric_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      fabric_kinds:
        description: The host's fabrics, which are infiniband, omnipath or both.
        type: list
        elements: str
      fabric_stack:
        description: Whose RDMA stack to install. Either kernel for the distribution's, or vendor for an OFED.
      fabric_vendor_packages:
        description: The packages of the vendor's OFED.
        type: list
        elements: str
      fabric_installs_firmware:
        description: Whether to install the Omni-Path card's firmware, which is not free software.
        type: bool
      fabric_installs_reports:
        description: Whether to install opareport, which `motley discover` runs.
        type: bool
      fabric_interfaces:
        description: The IPoIB interfaces. Each has a device, a kind and an address with its prefix length. It may also have pci, port, mode and mtu.
        type: list
        elements: dict
      fabric_wait:
        description: How many seconds to wait at boot for the cards to appear.
        type: int
      fabric_managers:
        description: The subnet managers to run, by the fabric's kind. Each has a priority and a device, which may be empty on a host with one port.
        type: dict
    examples: |
      - name: A node has InfiniBand, with an IPoIB address
        hosts: node1
        become: true
        vars:
          fabric_kinds: [infiniband]
          fabric_interfaces:
            - {device: ib0, kind: infiniband, address: 10.2.0.11/16, mtu: 2044}
        roles:
          - motley.hpc.fabric
