---
argument_specs:
  main:
    short_description: Lets a user ssh to a node only while they have a job there
    options:
      adopt_os:
        description: The OS and its major version, like debian13.
        type: str
      adopt_enabled:
        description: False puts the host's own rules for SSH logins back.
        type: bool
      adopt_install:
        description: Whether to install the distribution's pam_slurm_adopt.
        type: bool
      adopt_admins:
        description: Users and groups who need no job, beside root and Ansible's user.
        type: list
        elements: str
      adopt_module:
        description: PAM's name for it, or its path, and any options.
        type: str
      adopt_origin:
        description: Whose packages of Slurm; distribution, source or openhpc.
        type: str
