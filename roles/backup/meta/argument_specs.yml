---
argument_specs:
  main:
    short_description: Installs motley-backup, which writes encrypted backups of slurmctld's state and the accounting database
    description:
      - A timer writes the backups. The host has only the public key, so it cannot read them.
      - In a site, the controllers and the database host get it, unless `backup.managed` is false. It follows `backup`.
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
    examples: |
      - name: A Slurm controller backs up its queue every night
        hosts: head1
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          munge_key: "{{ lookup('ansible.builtin.password', 'secrets/munge_key', length=64) | b64encode }}"
          slurm_tables:
            controllers: ["{{ inventory_hostname_short }}"]
            settings:
              ClusterName: example
              SlurmUser: slurm
              StateSaveLocation: /var/lib/slurm/slurmctld
              SlurmctldPidFile: /run/slurmctld/slurmctld.pid
              SlurmctldLogFile: /var/log/slurm/slurmctld.log
            nodes:
              - {NodeName: "{{ inventory_hostname_short }}", CPUs: "{{ ansible_facts.processor_vcpus }}"}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
          backup_slurm: {version: "24.11"}
          backup_at: ["02:30"]
          # Make the keys first: age-keygen -o backup.key; age-keygen -y backup.key >backup.pub
          backup_recipient: "{{ lookup('ansible.builtin.file', 'backup.pub') }}"
        roles:
          - motley.hpc.munge
          - motley.hpc.slurm
          - motley.hpc.slurmctld
          - motley.hpc.backup
