---
argument_specs:
  main:
    short_description: Runs slurmd, Slurm's daemon on a compute node
    description:
      - Running jobs survive a restart of the daemon. It needs the roles munge and slurm first, and a controller that knows the node.
      - In a site, hosts with the role compute get it. Its settings come from `scheduler` and `shares` in cluster.yml.
    options:
      slurmd_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      slurmd_install:
        description: Whether to install Slurm's packages. Set it to false if you install Slurm yourself.
        type: bool
      slurmd_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      slurmd_conf_dir:
        description: The folder that holds slurm.conf.
      slurmd_reconfigures_live:
        description: Whether Slurm is 23.11 or newer, and so can take new nodes without a restart.
        type: bool
      slurmd_conf_servers:
        description: The controllers to fetch the settings from. Empty to use a local slurm.conf.
        type: list
        elements: str
      slurmd_log:
        description: The log file that slurm.conf names, which is rotated. Empty for none.
      slurmd_kept_logs:
        description: How many rotated log files to keep. They are rotated weekly.
        type: int
      slurmd_node_name:
        description: The node's name in Slurm.
      slurmd_mounts:
        description: Mount points that jobs need. The node is drained while one is not mounted.
        type: list
        elements: str
      slurmd_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
      slurmd_spool:
        description: The daemon's spool folder, which is Slurm's SlurmdSpoolDir.
      slurmd_site_files:
        description: The paths of further files that the daemon must read again when they change.
        type: list
        elements: str
    examples: |
      - name: Every host has the same munge key
        hosts: all
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          munge_key: "{{ lookup('ansible.builtin.password', 'secrets/munge_key', length=64) | b64encode }}"
        roles:
          - motley.hpc.munge

      - name: The controller hands out its settings
        hosts: head1
        become: true
        vars:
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
              SlurmctldParameters: enable_configless
            nodes:
              - {NodeName: node1, CPUs: 2}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
        roles:
          - motley.hpc.slurm
          - motley.hpc.slurmctld

      - name: The node fetches them, and runs jobs
        hosts: node1
        become: true
        vars:
          slurm_holds_conf: false
          slurmd_conf_servers: [head1]
        roles:
          - motley.hpc.slurm
          - motley.hpc.slurmd
