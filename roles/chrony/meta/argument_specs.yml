---
argument_specs:
  main:
    short_description: Keeps the cluster's clocks together, as munge needs
    options:
      chrony_os:
        description: The OS and its major version, like debian13.
        type: str
      chrony_serves:
        description: Whether other hosts follow this one.
        type: bool
      chrony_clients:
        description: The subnets that may follow it, with spaces between, or all.
        type: str
      chrony_servers:
        description: The servers that it follows.
        type: list
        elements: str
      chrony_follows_pool:
        description: Whether it follows the distribution's pool.
        type: bool
      chrony_sets_clock:
        description: False in a container, whose clock is its machine's.
        type: bool
      chrony_options:
        description: Options for chronyd.
        type: str
