---
argument_specs:
  main:
    short_description: Configures and starts LNet, with its routes
    description:
      - Routes and settings change without a restart. A change that needs a restart is reported as pending while Lustre is mounted or the host is a router.
      - In a site, Lustre's clients, routers and managed servers get it. It follows `lustre`, each group's `lnet`, and the `lnet` of its `interfaces`.
    options:
      lnet_config:
        description: >-
          LNet's nets, as the module motley.hpc.lnet takes them. It may also have routes, forwarding, buffers, settings, and module_options for
          ko2iblnd.
        type: dict
        required: true
      lnet_is_server:
        description: Whether the host is a Lustre server, whose LNet starts before that of the clients.
        type: bool
      lnet_is_handed_over:
        description: Whether the files are for a host that someone else manages, which keeps its own systemd units.
        type: bool
      lnet_mounts:
        description: The mount points of the host's Lustre file systems.
        type: list
        elements: str
      lnet_mgs_nids:
        description: For each of those mount points, the NIDs of its MGS.
        type: list
        elements: list
      lnet_interface_wait:
        description: How many seconds to wait for the network interfaces before LNet starts.
        type: int
      lnet_ping_wait:
        description: How many seconds to wait for an MGS before mounting. Routers on Lustre 2.17 start to forward only after two minutes.
        type: int
    examples: |
      - name: Clients on Ethernet reach Lustre's InfiniBand network through a router
        hosts: all
        become: true
        vars:
          # The hosts need a package source that has Lustre's client. The role repositories can add one.
          lustre_client_uses_rdma: false
          lnet_config:
            nets:
              - name: tcp1
                interfaces:
                  - {device: eth0, nid: "{{ ansible_facts.eth0.ipv4.address }}@tcp1"}
            routes:
              - {net: o2ib, gateway: 10.1.0.21@tcp1, hop: 1, priority: 0}
        roles:
          - motley.hpc.lustre_client
          - motley.hpc.lnet
