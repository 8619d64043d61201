---
argument_specs:
  main:
    short_description: Mounts shared folders with systemd mount units
    description:
      - The folders are mounted at once and at every boot. `/etc/fstab` is not changed.
      - In a site, each host that mounts one of `shares` or `lustre.filesystems` gets it.
    options:
      mounts_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      mounts_folders:
        description: The folders to mount, outer ones first. Each has a path and a source. It may also have options, and a type, whose default is nfs.
        type: list
        elements: dict
    examples: |
      - name: The nodes have the shared data, and a folder in memory
        hosts: all
        become: true
        vars:
          mounts_folders:
            - {path: /data, source: "files.example.org:/srv/data"}
            - {path: /scratch, source: tmpfs, type: tmpfs, options: "size=1G,mode=1777"}
        roles:
          - motley.hpc.mounts
