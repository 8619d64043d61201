---
argument_specs:
  main:
    short_description: Installs qsub, qstat and qdel, so that scripts for Torque and PBS run on Slurm
    description:
      - The commands translate `#PBS` lines into Slurm's options, and give a job the `PBS_` variables. It needs the roles munge and slurm first.
      - In a site, every host that runs Slurm gets it if `scheduler.torque` is true.
    options:
      torque_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      torque_enabled:
        description: With false, the role removes what it has put on the host.
        type: bool
      torque_install:
        description: Whether to install Slurm's own Torque package, which has pbsnodes, qhold and the other commands.
        type: bool
      torque_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      torque_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
    examples: |
      - name: Slurm runs on one machine, and takes PBS scripts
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
              SlurmdSpoolDir: /var/lib/slurm/slurmd
              SlurmdLogFile: /var/log/slurm/slurmd.log
            nodes:
              - {NodeName: "{{ inventory_hostname_short }}", CPUs: "{{ ansible_facts.processor_vcpus }}"}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
        roles:
          - motley.hpc.munge
          - motley.hpc.slurm
          - motley.hpc.slurmctld
          - motley.hpc.slurmd
          - motley.hpc.torque
