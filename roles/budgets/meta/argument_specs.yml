---
argument_specs:
  main:
    short_description: Shows users what is left of their accounts' budgets, and tells coordinators at 80%
    description:
      - It installs the command `budget`. The budgets themselves are Slurm's GrpTRESMins, which the role `policy` sets.
      - In a site that has budgets, the controllers and login nodes get it, and the serving controller runs the timer.
    options:
      budgets_slurm_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      budgets_slurm_conf:
        description: The path of slurm.conf.
      budgets_periods:
        description: Pairs of an account, or a pattern of accounts, and its period, which is month, quarter or year. The first that fits counts.
        type: list
      budgets_longest_period:
        description: The period after which Slurm itself resets all usage. The timer resets the accounts that have a shorter one.
      budgets_reminds:
        description: Whether this host runs the timer. It sends mail only if it has the role `mail`.
        type: bool
      budgets_warning_percent:
        description: The share of a budget at which coordinators get mail. They get another when it is used up.
        type: int
      budgets_admins:
        description: The addresses that get the mail of an account without a coordinator.
        type: list
        elements: str
      budgets_seconds:
        description: The seconds between two runs of the timer.
        type: int
    examples: |
      - name: The account physics has 1,000 CPU hours a quarter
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
              AccountingStorageEnforce: associations,limits,qos,safe
              PriorityDecayHalfLife: 0
              PriorityUsageResetPeriod: QUARTERLY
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
                normal: {}
              account:
                physics: {parent: root, "grptresmins cpu": "60000"}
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
          - motley.hpc.budgets
