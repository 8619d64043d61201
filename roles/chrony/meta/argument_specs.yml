---
argument_specs:
  main:
    short_description: Keeps the hosts' clocks in step with chrony, which munge needs
    options:
      chrony_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      chrony_serves:
        description: Whether this host serves time to the others.
        type: bool
      chrony_clients:
        description: The subnets that may get the time from this host, separated by spaces, or all.
      chrony_servers:
        description: The time servers that this host follows.
        type: list
        elements: str
      chrony_follows_pool:
        description: Whether this host follows the distribution's pool of time servers.
        type: bool
      chrony_sets_clock:
        description: Whether chronyd may set the clock. Set it to false in a container.
        type: bool
      chrony_options:
        description: Command-line options for chronyd.
