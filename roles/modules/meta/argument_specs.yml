---
argument_specs:
  main:
    short_description: Installs Lmod, and points it at the software tree
    description:
      - Users' login shells find the modulefiles in the tree's `modules` folder. The user motley-software owns the tree.
      - In a site that has `software`, login and compute nodes get it, and so does the host that creates the tree. It follows `software`.
    options:
      modules_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      modules_tree:
        description: The path of the software tree.
      modules_uid:
        description: The uid and gid of motley-software, the user that owns the tree.
        type: int
      modules_folder:
        description: The folder to create for the tree. Set it only on the one host that creates it.
      modules_has_lmod:
        description: Whether to install Lmod, which a file server does not need.
        type: bool
      modules_has_toolchain:
        description: Whether to install GCC, OpenBLAS and Open MPI.
        type: bool
      modules_hardware:
        description: A compute node's type, by which modules choose their tuned settings.
      modules_more_paths:
        description: Further folders of modulefiles.
        type: list
        elements: str
    examples: |
      - name: Users load modules from /apps/modules
        hosts: head1
        become: true
        vars:
          modules_tree: /apps
          modules_folder: /apps
        roles:
          - motley.hpc.modules
