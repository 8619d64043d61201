---
argument_specs:
  main:
    short_description: Lets users log in to a node over SSH only while they have a job there
    description:
      - sshd checks each login with pam_slurm_adopt, which also moves the login into the user's job. Admins may log in at any time.
      - In a site, compute nodes that are not also login nodes get it if `access.only_with_job` is true. `access.admins` lists the admins.
    options:
      adopt_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      adopt_enabled:
        description: With false, the host's own PAM rules for SSH are put back.
        type: bool
      adopt_install:
        description: Whether to install the package of pam_slurm_adopt.
        type: bool
      adopt_admins:
        description: Users and groups who may log in without a job. Root and Ansible's user always may.
        type: list
        elements: str
      adopt_module:
        description: The PAM module's name or path, followed by any options.
      adopt_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
    examples: |
      - name: Slurm runs on one machine, which admits users only while they have a job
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
              # pam_slurm_adopt needs these two.
              PrologFlags: contain
              TaskPlugin: task/cgroup
            nodes:
              - {NodeName: "{{ inventory_hostname_short }}", CPUs: "{{ ansible_facts.processor_vcpus }}"}
            partitions:
              - {PartitionName: main, Nodes: ALL, Default: true}
          adopt_admins: [admins]
        roles:
          - motley.hpc.munge
          - motley.hpc.slurm
          - motley.hpc.slurmctld
          - motley.hpc.slurmd
          - motley.hpc.adopt
