---
argument_specs:
  main:
    short_description: Runs slurmd, Slurm's daemon on a compute node
    options:
      slurmd_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      slurmd_install:
        description: Whether to install Slurm's packages. Set it to false if you install Slurm yourself.
        type: bool
      slurmd_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      slurmd_conf_dir:
        description: The folder that holds slurm.conf.
      slurmd_reconfigures_live:
        description: Whether Slurm is 23.11 or newer, and so can take new nodes without a restart.
        type: bool
      slurmd_conf_servers:
        description: The controllers to fetch the settings from. Empty to use a local slurm.conf.
        type: list
        elements: str
      slurmd_log:
        description: The log file that slurm.conf names, which is rotated. Empty for none.
      slurmd_kept_logs:
        description: How many rotated log files to keep. They are rotated weekly.
        type: int
      slurmd_node_name:
        description: The node's name in Slurm.
      slurmd_mounts:
        description: Mount points that jobs need. The node is drained while one is not mounted.
        type: list
        elements: str
      slurmd_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
      slurmd_spool:
        description: The daemon's spool folder, which is Slurm's SlurmdSpoolDir.
      slurmd_site_files:
        description: The paths of further files that the daemon must read again when they change.
        type: list
        elements: str
