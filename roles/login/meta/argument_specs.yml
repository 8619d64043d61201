---
argument_specs:
  main:
    short_description: Runs sackd, so that a login node gets Slurm's settings from the controller
    options:
      login_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      login_install:
        description: Whether to install Slurm's packages. Set it to false if you install Slurm yourself.
        type: bool
      login_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      login_conf_servers:
        description: >-
          The controllers that sackd fetches the settings from. With an empty list the role does nothing, which suits a host that has slurm.conf or
          runs slurmd.
        type: list
        elements: str
      login_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
      login_user:
        description: The user that the daemon runs as, which is Slurm's SlurmUser.
