---
argument_specs:
  main:
    short_description: Installs the site's own packages and files
    options:
      extras_packages:
        description: The packages to install.
        type: list
        elements: str
      extras_files:
        description: The files to write. Each has a path, and a source or a content. It may also have a mode, an owner and a group.
        type: list
        elements: dict
