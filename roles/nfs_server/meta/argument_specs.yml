---
argument_specs:
  main:
    short_description: Exports shared folders over NFS
    description:
      - It creates a folder that is missing, and leaves the owner and mode of one that exists.
      - In a site, each host that is the `server` of one of `shares` gets it, and exports that share to its clients.
    options:
      nfs_server_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      nfs_server_exports:
        description: The folders to export. Each has a path, a list of clients, and options as in /etc/exports.
        type: list
        elements: dict
      nfs_server_daemon:
        description: The NFS server to run. Ganesha serves NFS 4 from user space, for hosts whose kernel cannot.
        choices: [kernel, ganesha]
      nfs_server_ganesha_extra:
        description: Further blocks for ganesha.conf.
    examples: |
      - name: The head node exports a folder to the cluster's network
        hosts: head1
        become: true
        vars:
          nfs_server_exports:
            - {path: /srv/data, clients: [10.1.0.0/16], options: "rw,no_subtree_check"}
        roles:
          - motley.hpc.nfs_server
