---
argument_specs:
  main:
    short_description: Checks that a host matches the site, and changes nothing
    description:
      - It does not fail by itself. It registers `preflight_found.problems`, a list of sentences that is empty if the host matches.
      - >-
        In a site, every host gets it before any other role, and one problem stops the run for all hosts. It checks `os`, `arch`, the ids of `users`,
        the mount points of `shares`, Slurm's version, and the jobs that a change would harm.
    options:
      preflight_os:
        description: The OS and major version that the host must run, like debian13. Without a site it comes from the facts.
      preflight_arch:
        description: The architecture that the host must have. Empty for any.
      preflight_hostname:
        description: The name that the host must already have. Empty for any.
      preflight_users:
        description: Users, each with a name and a uid. The uid must be that user's or be free.
        type: list
        elements: dict
      preflight_groups:
        description: Groups, each with a name and a gid. The gid must be that group's or be free.
        type: list
        elements: dict
      preflight_mounts:
        description: The planned mounts, each with a path, a source and a type. The folder must be free or hold that mount.
        type: list
        elements: dict
      preflight_slurm:
        description: The Slurm that the host is to run, as the module motley.hpc.preflight takes it. Empty for a host without Slurm.
        type: dict
    examples: |
      - name: The hosts are ready for our users
        hosts: all
        become: true
        vars:
          preflight_os: debian13
          preflight_users: [{name: alice, uid: 2001}]
          preflight_groups: [{name: alice, gid: 2001}]
        roles:
          - motley.hpc.preflight
        tasks:
          - name: The host has no problem
            ansible.builtin.assert:
              that: preflight_found.problems == []
              fail_msg: "{{ preflight_found.problems }}"
