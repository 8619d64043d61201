---
argument_specs:
  main:
    short_description: Compiles Slurm once for each OS and architecture, and gives each host the packages as a local source
    description:
      - The admin's machine keeps the packages for later hosts. The other Slurm roles install them if their `origin` variable is `source`.
      - In a site that has `scheduler.source`, every host that runs Slurm gets it. It also follows `scheduler.version` and `scheduler.sha256`.
    options:
      slurm_build_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      slurm_build_version:
        description: The release that the archive holds, like 24.11.
        required: true
      slurm_build_source:
        description: SchedMD's source archive, as a path on the admin's machine or a URL.
        required: true
      slurm_build_sha256:
        description: The SHA-256 checksum of that archive.
        required: true
      slurm_build_cache:
        description: The folder on the admin's machine that keeps archives and compiled packages.
      slurm_build_features:
        description: The features that rpmbuild is told to add with --with.
        type: list
        elements: str
      slurm_build_packages:
        description: The packages that the compiling host needs.
        type: list
        elements: str
    examples: |
      - name: The hosts can install the Slurm that we compile
        hosts: all
        become: true
        vars:
          # Put SchedMD's archive beside the playbook, and its published SHA-256 checksum in slurm.sha256.
          slurm_build_version: "25.05"
          slurm_build_source: "{{ playbook_dir }}/slurm-25.05.3.tar.bz2"
          slurm_build_sha256: "{{ lookup('ansible.builtin.file', 'slurm.sha256') }}"
        roles:
          - motley.hpc.slurm_build
