---
argument_specs:
  main:
    short_description: Mounts shared folders with systemd mount units
    options:
      mounts_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      mounts_folders:
        description: The folders to mount, outer ones first. Each has a path and a source. It may also have options, and a type, whose default is nfs.
        type: list
        elements: dict
