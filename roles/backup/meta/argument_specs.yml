---
argument_specs:
  main:
    short_description: Installs motley-backup, which writes encrypted backups of slurmctld's state and the accounting database
    options:
      backup_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      backup_parts:
        description: What this host backs up, which is state, database or both. With an empty list, the role removes what it has put on the host.
        type: list
        elements: str
      backup_at:
        description: When to write a backup, as times of day or other calendar events of systemd. Empty for no timer.
        type: list
        elements: str
      backup_folder:
        description: The folder on the host that the backups are written to.
      backup_keep:
        description: How many of this host's backups to keep there.
        type: int
      backup_cluster:
        description: The cluster's name.
      backup_slurm:
        description: Slurm's version, like 24.11. It may also have uid, user, prefix, conf_dir and state_dir, where they are not the usual ones.
        type: dict
        required: true
      backup_database:
        description: The Storage settings of slurmdbd.conf, which say how to reach the database.
        type: dict
      backup_database_password:
        description: The database's password. Without a site it is required if the database is backed up.
        no_log: true
      backup_recipient:
        description: The public key that age encrypts the backups to.
        required: true
      backup_secrets:
        description: Files that ansible-vault has encrypted, by name. Each backup includes them as they are.
        type: dict
