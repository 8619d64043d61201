---
argument_specs:
  main:
    short_description: Limits the CPU time and memory of each user on a login node
    description:
      - The limits hold for all of a user's logins together, through systemd's slice of that user. Root has none.
      - In a site, the hosts that have `per_user` get it.
    options:
      user_limits_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      user_limits_cpus:
        description: The number of CPUs whose time a user gets. 0 for no limit.
        type: int
      user_limits_memory_mib:
        description: A user's memory, in MiB. 0 for no limit.
        type: int
    examples: |
      - name: No user takes more than one CPU and 200 MiB
        hosts: login1
        become: true
        vars:
          user_limits_cpus: 1
          user_limits_memory_mib: 200
        roles:
          - motley.hpc.user_limits
