---
argument_specs:
  main:
    short_description: Gives Slurm its accounts, QOS, remote licences and reservations
    description:
      - It changes only what differs. What you have added by hand stays, unless the policy has `prune`.
      - In a site, the controllers get it. It follows `policy`.
    options:
      policy_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      policy_conf_dir:
        description: The folder that holds slurm.conf.
      policy_is_applied_here:
        description: Whether this host makes the changes in Slurm. It must be true on just one controller.
        type: bool
      policy_table:
        description: The policy, as the module motley.hpc.slurm_policy takes it. Empty to change nothing in Slurm.
        type: dict
      policy_licences:
        description: The FlexLM licences whose use is reported to Slurm. Each has a name, a count, a server and a feature.
        type: list
        elements: dict
      policy_lmstat:
        description: The command that queries FlexLM. You must install it on the controllers yourself.
        type: list
        elements: str
      policy_licence_seconds:
        description: How many seconds to wait between two such queries.
        type: int
    examples: |
      - name: Only members of an account may submit jobs, of a day at most
        hosts: head1
        become: true
        vars:
          users_groups: [{name: alice, gid: 2001}]
          users_accounts:
            - {name: alice, uid: 2001, group: alice, shell: /bin/bash, home: /home/alice, make_home_at: /home/alice}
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
          slurm_tables:
            controllers: ["{{ inventory_hostname_short }}"]
            settings:
              ClusterName: example
              SlurmUser: slurm
              StateSaveLocation: /var/lib/slurm/slurmctld
              SlurmctldPidFile: /run/slurmctld/slurmctld.pid
              SlurmctldLogFile: /var/log/slurm/slurmctld.log
              AccountingStorageType: accounting_storage/slurmdbd
              AccountingStorageHost: localhost
              AccountingStorageEnforce: associations,limits,qos
            nodes:
              - {NodeName: "{{ inventory_hostname_short }}", CPUs: "{{ ansible_facts.processor_vcpus }}"}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
          policy_table:
            cluster: example
            prune: false
            reservations: {}
            # The fields are sacctmgr's, in lower case. Values are text, and times are in minutes.
            database:
              qos:
                normal: {maxwall: "1440", flags: denyonlimit}
              account:
                physics: {parent: root, fairshare: "60"}
              member:
                physics/alice: {}
              user: {}
              coordinator: {}
              licence: {}
        roles:
          - motley.hpc.users
          - motley.hpc.munge
          - motley.hpc.mariadb
          - motley.hpc.slurmdbd
          - motley.hpc.slurm
          - motley.hpc.slurmctld
          - motley.hpc.policy
