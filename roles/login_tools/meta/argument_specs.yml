---
argument_specs:
  main:
    short_description: Installs the tools that users expect on a login node, such as git, editors and seff
    description:
      - A package that the host has already stays as it is, and so does its own `seff`.
      - In a site, hosts with the role login get it, unless `login.tools` is an empty list.
    options:
      login_tools_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      login_tools_names:
        description: The tools. Those of the default have the same names on every system, and any other name is a package's.
        type: list
        elements: str
      login_tools_slurm_prefix:
        description: The folder that holds Slurm's bin folder, whose sacct `seff` runs.
    examples: |
      - name: Users can fetch, edit and build their programs
        hosts: login1
        become: true
        roles:
          - motley.hpc.login_tools
