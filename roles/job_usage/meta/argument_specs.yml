---
argument_specs:
  main:
    short_description: Records the CPU, memory and GPUs that each job uses
    description:
      - >-
        A recorder on each compute node reads the jobs' cgroups, and sends what they used to one store. The portal and `motley usage` read that. It
        needs the roles munge, agent and slurm first. The store's folder, /var/lib/motley-usage-store, stays when the role is removed.
      - In a site, the compute nodes, the primary controller and the portal's host get it, unless `monitoring.job_usage` is false.
    options:
      job_usage_store:
        description: The address of the host that runs the store.
      job_usage_port:
        description: The store's TCP port. Keep it below 1024, so that no user can answer in its place.
        type: int
      job_usage_records:
        description: Whether this host runs jobs, and so the recorder.
        type: bool
      job_usage_stores:
        description: Whether this host runs the store.
        type: bool
      job_usage_has_scripts:
        description: Whether Slurm runs both motley-prolog and motley-epilog. Without them, jobs of a few seconds are missed.
        type: bool
      job_usage_kept_days:
        description: How many days the store keeps a record. With 0 it keeps them for good.
        type: int
      job_usage_slurm_conf_dir:
        description: The folder that holds motley-prolog and motley-epilog.
    examples: |
      - name: One host runs jobs, and knows what they used
        hosts: node1
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          munge_key: "{{ lookup('ansible.builtin.password', 'secrets/munge_key', length=64) | b64encode }}"
          slurm_tables:
            controllers: [node1]
            settings:
              ClusterName: example
              SlurmUser: slurm
              StateSaveLocation: /var/lib/slurm/slurmctld
              SlurmctldPidFile: /run/slurmctld/slurmctld.pid
              SlurmdSpoolDir: /var/lib/slurm/slurmd
              ProctrackType: proctrack/cgroup
              JobAcctGatherType: jobacct_gather/cgroup
              Prolog: /etc/slurm/motley-prolog
              Epilog: /etc/slurm/motley-epilog
            nodes:
              - {NodeName: node1, CPUs: 2}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
        roles:
          - motley.hpc.munge
          - motley.hpc.agent
          - motley.hpc.slurm
          - motley.hpc.slurmctld
          - motley.hpc.slurmd
          - motley.hpc.job_usage
