---
argument_specs:
  main:
    short_description: Lets users log in to a node over SSH only while they have a job there
    options:
      adopt_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      adopt_enabled:
        description: With false, the host's own PAM rules for SSH are put back.
        type: bool
      adopt_install:
        description: Whether to install the package of pam_slurm_adopt.
        type: bool
      adopt_admins:
        description: Users and groups who may log in without a job. Root and Ansible's user always may.
        type: list
        elements: str
      adopt_module:
        description: The PAM module's name or path, followed by any options.
      adopt_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
