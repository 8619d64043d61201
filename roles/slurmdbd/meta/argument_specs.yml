---
argument_specs:
  main:
    short_description: Runs slurmdbd, Slurm's accounting daemon
    description:
      - It needs the role munge first, and a database, such as the one that the role mariadb makes.
      - In a site, the host with the role database gets it, unless `accounting.managed` is false. It follows `accounting` and `access.tokens`.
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
    examples: |
      - name: The head node keeps Slurm's accounting
        hosts: head1
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          munge_key: "{{ lookup('ansible.builtin.password', 'secrets/munge_key', length=64) | b64encode }}"
          mariadb_password: "{{ lookup('ansible.builtin.password', 'secrets/database_password') }}"
          slurmdbd_password: "{{ mariadb_password }}"
          slurmdbd_settings:
            DbdHost: localhost
            SlurmUser: slurm
            PidFile: /run/slurmdbd/slurmdbd.pid
            LogFile: /var/log/slurm/slurmdbd.log
            StorageType: accounting_storage/mysql
            StorageUser: slurm
            StorageLoc: slurm_acct_db
        roles:
          - motley.hpc.munge
          - motley.hpc.mariadb
          - motley.hpc.slurmdbd
