---
argument_specs:
  main:
    short_description: Installs Apptainer, and motley-run, which runs the image built for the host's architecture
    description:
      - >-
        By default the admin's machine fetches Apptainer from conda-forge once, and sends it to the hosts. `motley-run FOLDER COMMAND` runs the
        command in the folder's `x86_64.sif` or `aarch64.sif`. There it can also run the host's commands that the image lacks.
      - In a site that has `software`, login and compute nodes get it. It follows `software.apptainer`, `software.builders` and `shares`.
    options:
      apptainer_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      apptainer_install:
        description: Where Apptainer comes from. One of conda-forge, packages and none.
      apptainer_version:
        description: The version to take from conda-forge.
      apptainer_arch:
        description: The architecture of the build to take from conda-forge.
      apptainer_binds:
        description: Folders of the host that motley-run makes visible in containers.
        type: list
        elements: str
      apptainer_builds:
        description: Whether to install the tools that build images.
        type: bool
      apptainer_emulates:
        description: Whether to install qemu-user, to build images for another architecture.
        type: bool
      apptainer_bundle:
        description: The offline bundle on the admin's machine to take Apptainer from. Empty to download it.
    examples: |
      - name: Users can run container images
        hosts: all
        become: true
        vars:
          apptainer_binds: [/scratch]
        roles:
          - motley.hpc.apptainer
