---
argument_specs:
  main:
    short_description: Installs qsub, qstat and qdel, so that scripts for Torque and PBS run on Slurm
    options:
      torque_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      torque_enabled:
        description: With false, the role removes what it has put on the host.
        type: bool
      torque_install:
        description: Whether to install Slurm's own Torque package, which has pbsnodes, qhold and the other commands.
        type: bool
      torque_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      torque_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
