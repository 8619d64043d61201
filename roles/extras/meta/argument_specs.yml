---
argument_specs:
  main:
    short_description: Installs the site's own packages and files
    description:
      - A file that it replaces is restored when you drop the entry.
      - In a site, each host that has `packages` or `files` gets it. Those keys can stand at the top level, in a group or in an override.
    options:
      extras_packages:
        description: The packages to install.
        type: list
        elements: str
      extras_files:
        description: The files to write. Each has a path, and a source or a content. It may also have a mode, an owner and a group.
        type: list
        elements: dict
    examples: |
      - name: The hosts have our tools and shell settings
        hosts: all
        become: true
        vars:
          extras_packages: [jq]
          extras_files:
            - path: /etc/profile.d/scratch.sh
              content: |
                export SCRATCH=/scratch/$USER
        roles:
          - motley.hpc.extras
