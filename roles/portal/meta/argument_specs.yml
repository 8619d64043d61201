---
argument_specs:
  main:
    short_description: Runs the web portal behind nginx, on a host that can submit jobs
    description:
      - Users sign in over HTTPS with their own account on the host. They can then submit and watch jobs, and browse their files.
      - In a site, hosts with the role portal get it. It follows `portal`.
    options:
      portal_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      portal_enabled:
        description: With false, the role removes what it has put on the host.
        type: bool
      portal_cluster:
        description: The cluster's name.
      portal_slurm:
        description: Slurm's version, like 24.11. It may also have prefix, conf_dir and install, where they are not the usual ones.
        type: dict
        required: true
      portal_site:
        description: The portal's settings. It takes the keys of `portal` in cluster.yml, and has_accounting, has_budgets, has_job_usage and software.
        type: dict
      portal_offline:
        description: The nodes that operators may not resume, each with the reason.
        type: dict
      portal_least_uid:
        description: The lowest uid that may sign in. Root never may.
        type: int
      portal_oidc_secret:
        description: The client's secret at the provider of `sign_in.oidc`.
      portal_threads:
        description: How many requests are served at once. Each open desktop and each download takes one.
        type: int
      portal_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.
    examples: |
      - name: Slurm runs on one machine, with the portal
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
          portal_cluster: example
          portal_slurm: {version: "24.11"}
        roles:
          - motley.hpc.munge
          - motley.hpc.slurm
          - motley.hpc.slurmctld
          - motley.hpc.slurmd
          - motley.hpc.portal
