---
argument_specs:
  main:
    short_description: Installs a Lustre client that fits the running kernel
    description:
      - It installs packages, uses DKMS or compiles a source archive, and then checks that the modules load. The roles lnet and mounts do the rest.
      - In a site, Lustre's clients, routers and managed servers get it. It follows `lustre` and `pinned_kernel`.
    options:
      lustre_client_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      lustre_client_version:
        description: The version of Lustre.
      lustre_client_install:
        description: How to install the client. One of packages, dkms and source, or none to only check what is installed.
      lustre_client_source:
        description: The source archive to compile, as a path on the admin's machine or a URL.
      lustre_client_sha256:
        description: The SHA-256 checksum of that archive.
      lustre_client_configure:
        description: Further options for the archive's configure script.
        type: list
        elements: str
      lustre_client_build_packages:
        description: The packages that a build needs, beside those that the archive lists.
        type: list
        elements: str
      lustre_client_cache:
        description: The folder on the admin's machine that keeps archives and compiled packages.
      lustre_client_uses_rdma:
        description: Whether the host is on an o2ib network, so that the client must fit its RDMA stack.
        type: bool
      lustre_client_ofed_dir:
        description: The folder that holds a vendor OFED's kernel headers. Empty for the kernel's own RDMA stack.
      lustre_client_mounts:
        description: The host's Lustre mount points. No package is replaced while one of them is mounted.
        type: list
        elements: str
      lustre_client_next_kernel:
        description: A kernel that gets its Lustre modules before it is first booted. Empty for none.
    examples: |
      - name: The hosts have Lustre's client
        hosts: all
        become: true
        vars:
          # The hosts need a package source that has Lustre's client. The role repositories can add one.
          lustre_client_version: "2.17"
          lustre_client_install: packages
        roles:
          - motley.hpc.lustre_client
