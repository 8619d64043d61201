---
argument_specs:
  main:
    short_description: Runs slurmctld, the Slurm controller
    description:
      - The controller rereads changed settings. If it then fails, the files that it last ran with are put back. It needs the roles munge and slurm first.
      - In a site, hosts with the role controller get it. It follows `scheduler`, `access.tokens` and the nodes' `offline`.
    options:
      slurmctld_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      slurmctld_install:
        description: Whether to install Slurm's packages. Set it to false if you install Slurm yourself.
        type: bool
      slurmctld_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      slurmctld_conf_dir:
        description: The folder that holds slurm.conf.
      slurmctld_reconfigures_live:
        description: Whether Slurm is 23.11 or newer, and so can take new nodes without a restart.
        type: bool
      slurmctld_log:
        description: The log file that slurm.conf names, which is rotated. Empty for none.
      slurmctld_kept_logs:
        description: How many rotated log files to keep. They are rotated weekly.
        type: int
      slurmctld_state_dir:
        description: The folder for the controller's state, which is Slurm's StateSaveLocation.
      slurmctld_is_primary:
        description: Whether this is the primary controller. Set it to false on a backup.
        type: bool
      slurmctld_filters_submissions:
        description: Whether to install Motley's job_submit.lua. slurm.conf must then name the Lua submit plugin.
        type: bool
      slurmctld_submit_filter:
        description: The path on the admin's machine of your own job_submit script, which Motley's calls first.
      slurmctld_placement:
        description: What the submit filter knows of the cluster. It has kinds, the node types, and submit_hosts, the hosts of each architecture.
        type: dict
      slurmctld_offline:
        description: The nodes to keep drained, each with the reason.
        type: dict
      slurmctld_takes_tokens:
        description: Whether the daemon accepts JSON Web Tokens.
        type: bool
      slurmctld_jwt_key:
        description: The key that signs the tokens, in base64. Without a site it is required if tokens are accepted.
        no_log: true
      slurmctld_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
      slurmctld_user:
        description: The user that the daemon runs as, which is Slurm's SlurmUser.
      slurmctld_foreign_logs:
        description: The log files outside /var/log/slurm that slurmctld writes. They are created for it.
        type: list
        elements: str
      slurmctld_lacks_submit_script:
        description: Whether to install a job_submit.lua that accepts every job, because slurm.conf names the plugin and there is no script.
        type: bool
      slurmctld_site_files:
        description: The paths of further files that the daemon must read again when they change.
        type: list
        elements: str
    examples: |
      - name: The head node controls four nodes
        hosts: head1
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
          - motley.hpc.slurmctld
