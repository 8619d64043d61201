---
argument_specs:
  main:
    short_description: Runs sackd, so that a login node gets Slurm's settings from the controller
    description:
      - The login node then needs no slurm.conf of its own. It needs Slurm 23.11 or newer, and a controller that has `enable_configless`.
      - >-
        In a site, hosts with the role login get it. It runs sackd only if `scheduler.configless` is true, and the host is neither a controller nor a
        compute node.
    options:
      login_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      login_install:
        description: Whether to install Slurm's packages. Set it to false if you install Slurm yourself.
        type: bool
      login_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      login_conf_servers:
        description: >-
          The controllers that sackd fetches the settings from. With an empty list the role does nothing, which suits a host that has slurm.conf or
          runs slurmd.
        type: list
        elements: str
      login_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
      login_user:
        description: The user that the daemon runs as, which is Slurm's SlurmUser.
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
              - {NodeName: "node[1-4]", CPUs: 2}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
        roles:
          - motley.hpc.slurm
          - motley.hpc.slurmctld

      - name: The login node fetches them
        hosts: login1
        become: true
        vars:
          slurm_holds_conf: false
          login_conf_servers: [head1]
        roles:
          - motley.hpc.slurm
          - motley.hpc.login
