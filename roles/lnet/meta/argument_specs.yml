---
argument_specs:
  main:
    short_description: Configures and starts LNet, with its routes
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
