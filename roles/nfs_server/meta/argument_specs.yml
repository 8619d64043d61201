---
argument_specs:
  main:
    short_description: Exports shared folders over NFS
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
