---
argument_specs:
  main:
    short_description: Installs Slurm's commands, its user and its configuration files
    description:
      - The installed Slurm checks new files before they replace the old ones. The roles slurmctld, slurmd and login add the daemons.
      - >-
        In a site, controllers, login nodes and compute nodes get it. It follows `scheduler`, `slurm`, `partitions`, `node_sets`, `policy` and the
        nodes' hardware.
    options:
      slurm_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      slurm_install:
        description: Whether to install Slurm's packages. Set it to false if you install Slurm yourself.
        type: bool
      slurm_release:
        description: The Slurm release that the packages must have, like 24.11. The host records it, so that an upgrade is recognised. Empty for any.
      slurm_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      slurm_conf_dir:
        description: The folder that holds slurm.conf.
      slurm_uid:
        description: The uid and gid of the user slurm.
        type: int
      slurm_holds_conf:
        description: Whether the host has its own slurm.conf. Set it to false on a configless host, which fetches it from the controller.
        type: bool
      slurm_held:
        description: The nodes that keep their old GPUs in slurm.conf until their jobs end, as the module motley.hpc.slurm_gpus returns them.
        type: dict
      slurm_task_prolog_waits:
        description: Whether some nodes may still lack Motley's TaskProlog, so that slurm.conf names only the site's own.
        type: bool
      slurm_tables:
        description: >-
          The content of the configuration files, which a configless host does not need. It has controllers, a list of names; settings, a mapping; and
          nodes and partitions, with a mapping for each line. It may also have cgroup, gres and topology. For the role task_prolog it may
          have own_task_prolog, a path; and networks, the best first, each with a name, kind, subnet and nodes.
        type: dict
        required: true
      slurm_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
      slurm_plugins:
        description: The plugins that slurm.conf names, like jobcomp/kafka. Those that have a package of their own are installed.
        type: list
        elements: str
      slurm_mpi:
        description: The MpiDefault plugin, which the installed Slurm must have. Empty to check for none.
      slurm_site_files:
        description: Further files that Slurm reads, like job_container.conf. Each has a path, and a source or a content.
        type: list
        elements: dict
    examples: |
      - name: The hosts have Slurm's commands, and know the cluster
        hosts: all
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          munge_key: "{{ lookup('ansible.builtin.password', 'secrets/munge_key', length=64) | b64encode }}"
          slurm_tables:
            controllers: [head1]
            settings:
              ClusterName: example
              SlurmUser: slurm
              StateSaveLocation: /var/lib/slurm/slurmctld
              SlurmctldPidFile: /run/slurmctld/slurmctld.pid
              SlurmctldLogFile: /var/log/slurm/slurmctld.log
              SlurmdSpoolDir: /var/lib/slurm/slurmd
              SlurmdLogFile: /var/log/slurm/slurmd.log
            nodes:
              - {NodeName: "node[1-4]", CPUs: 2}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
        roles:
          - motley.hpc.munge
          - motley.hpc.slurm
