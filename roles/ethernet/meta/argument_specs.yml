---
argument_specs:
  main:
    short_description: Sets up bonds, VLANs, addresses and the default route on Ethernet
    description:
      - >-
        It uses NetworkManager where that runs, and else systemd-networkd. The host undoes a change unless Ansible can log in again afterwards. A host that
        runs jobs is left as it is.
      - In a site, a host gets it if one of its Ethernet interfaces has a `device`, and either a `bond` or a network with `vlan` or `gateway`.
    options:
      ethernet_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      ethernet_links:
        description: >-
          The devices, each after those that it lies on. Each has a name, and a kind of ethernet, bond or vlan. It may have an address, a gateway and an
          mtu. A card names its bond, a bond has a mode, and a VLAN has a parent and an id.
        type: list
        elements: dict
      ethernet_seconds:
        description: How long the host waits for Ansible to log in again, before it undoes a change.
        type: int
    examples: |
      - name: The second card has an address
        hosts: all
        become: true
        vars:
          ethernet_links:
            - {name: eno2, kind: ethernet, address: 10.77.0.5/24}
        roles:
          - motley.hpc.ethernet
