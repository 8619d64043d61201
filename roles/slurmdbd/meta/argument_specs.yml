---
argument_specs:
  main:
    short_description: Runs slurmdbd, Slurm's accounting daemon
    options:
      slurmdbd_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      slurmdbd_install:
        description: Whether to install Slurm's packages. Set it to false if you install Slurm yourself.
        type: bool
      slurmdbd_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      slurmdbd_conf_dir:
        description: The folder that holds slurmdbd.conf.
      slurmdbd_uid:
        description: The uid and gid of the user slurm.
        type: int
      slurmdbd_settings:
        description: The keys of slurmdbd.conf, except StoragePass.
        type: dict
        required: true
      slurmdbd_password:
        description: The password of slurmdbd's user in the database.
        required: true
        no_log: true
      slurmdbd_kept_logs:
        description: How many rotated log files to keep. They are rotated weekly.
        type: int
      slurmdbd_takes_tokens:
        description: Whether the daemon accepts JSON Web Tokens.
        type: bool
      slurmdbd_jwt_key:
        description: The key that signs the tokens, in base64. Without a site it is required if tokens are accepted.
        no_log: true
      slurmdbd_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
      slurmdbd_release:
        description: The Slurm release that the packages must have, like 24.11. Empty for any.
      slurmdbd_has_external_server:
        description: Whether you run the database server yourself. The role then checks that it suits slurmdbd.
        type: bool
