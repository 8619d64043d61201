---
argument_specs:
  main:
    short_description: Keeps the hosts' clocks in step with chrony, which munge needs
    description:
      - One host follows outside time servers, and the others follow that host. They agree with it even when it can reach no server.
      - In a site, every host gets it, unless `time.managed` is false. The controllers follow `time.servers`, and serve the other hosts.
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
    examples: |
      - name: The head node follows the distribution's pool, and serves the time
        hosts: head1
        become: true
        vars:
          chrony_serves: true
        roles:
          - motley.hpc.chrony

      - name: A node follows the head node
        hosts: node1
        become: true
        vars:
          chrony_servers: [head1]
        roles:
          - motley.hpc.chrony
