---
argument_specs:
  main:
    short_description: Checks that a host matches the site, and changes nothing
    options:
      preflight_os:
        description: The OS and major version that the host must run, like debian13. Without a site it comes from the facts.
      preflight_arch:
        description: The architecture that the host must have. Empty for any.
      preflight_hostname:
        description: The name that the host must already have. Empty for any.
      preflight_users:
        description: Users, each with a name and a uid. The uid must be that user's or be free.
        type: list
        elements: dict
      preflight_groups:
        description: Groups, each with a name and a gid. The gid must be that group's or be free.
        type: list
        elements: dict
      preflight_mounts:
        description: The planned mounts, each with a path, a source and a type. The folder must be free or hold that mount.
        type: list
        elements: dict
      preflight_slurm:
        description: The Slurm that the host is to run, as the module motley.hpc.preflight takes it. Empty for a host without Slurm.
        type: dict
