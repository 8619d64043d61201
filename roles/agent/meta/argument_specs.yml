---
argument_specs:
  main:
    short_description: Installs the node health check, and Slurm's prolog and epilog
    description:
      - >-
        `motley-node faults` prints what is wrong with the host. `motley-health`, as Slurm's HealthCheckProgram, drains a faulty node and resumes it
        once the fault is gone. The roles nvidia and metrics also use `motley-node`.
      - >-
        In a site, compute nodes and hosts with NVIDIA GPUs get it, and every host if the site has monitoring. It follows `health`, each host's
        hardware and shares, `scheduler.prologs` and `scheduler.epilogs`.
    options:
      agent_slurm_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      agent_slurm_conf:
        description: The path of slurm.conf on this host.
      agent_memory_mib:
        description: The health check fails if the host has less memory than this, in MiB.
        type: int
      agent_mounts:
        description: Folders that must be mounted and must respond.
        type: list
        elements: str
      agent_links:
        description: Network interfaces that must be up.
        type: list
        elements: str
      agent_fabric_ports:
        description: How many InfiniBand or Omni-Path ports must be active.
        type: int
      agent_fabric_cards:
        description: How many InfiniBand or Omni-Path cards the host must have.
        type: int
      agent_gpu_cards:
        description: How many NVIDIA cards must be on the PCI bus.
        type: int
      agent_amd_gpus:
        description: The device files of the AMD GPUs that the node must have.
        type: list
        elements: str
      agent_disks:
        description: Folders whose file systems must have free space.
        type: list
        elements: str
      agent_min_free_mib:
        description: The free space that each of those must have, in MiB.
        type: int
      agent_skip:
        description: The names of health checks to skip.
        type: list
        elements: str
      agent_runs_jobs:
        description: Whether to install the prolog, the task prolog and the epilog.
        type: bool
      agent_slurm_conf_dir:
        description: The folder that the prolog and the epilog go into.
      agent_prologs:
        description: Scripts to run before each job. Each has a name, which sets the order, and a source on the admin's machine.
        type: list
        elements: dict
      agent_epilogs:
        description: Scripts to run after each job. Each has a name, which sets the order, and a source on the admin's machine.
        type: list
        elements: dict
    examples: |
      - name: The nodes can check their own health
        hosts: all
        become: true
        vars:
          agent_memory_mib: 1024
          agent_links: [eth0]
          agent_mounts: [/scratch]
          agent_disks: [/, /scratch]
        roles:
          - motley.hpc.agent
