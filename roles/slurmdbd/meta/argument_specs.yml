---
argument_specs:
  main:
    short_description: Runs Slurm's accounting daemon
    options:
      slurmdbd_os:
        description: The OS and its major version, like debian13.
        type: str
      slurmdbd_install:
        description: Whether to install the distribution's Slurm packages.
        type: bool
      slurmdbd_prefix:
        description: Holds Slurm's bin and sbin folders.
        type: str
      slurmdbd_conf_dir:
        description: Holds Slurm's settings.
        type: str
      slurmdbd_uid:
        description: The uid and gid of the slurm user.
        type: int
      slurmdbd_settings:
        description: The keys of slurmdbd.conf, without the password.
        type: dict
      slurmdbd_password:
        description: The password of slurmdbd's user in the database. There is no default outside a site.
        type: str
        no_log: true
      slurmdbd_kept_logs:
        description: Weeks of logs to keep.
        type: int
      slurmdbd_takes_tokens:
        description: Whether it has a key for JSON Web Tokens.
        type: bool
      slurmdbd_jwt_key:
        description: That key, in base64.
        type: str
        no_log: true
      slurmdbd_origin:
        description: Whose packages of Slurm; distribution, source or openhpc.
        type: str
      slurmdbd_release:
        description: The release that its packages must be of; empty for any.
        type: str
      slurmdbd_has_external_server:
        description: The site runs the database server.
        type: bool
