---
argument_specs:
  main:
    short_description: Installs a pinned kernel and its DKMS modules, and keeps the running kernel
    description:
      - >-
        The host goes on booting its running kernel until you switch. In a site, `motley roll` does that; in a playbook, the module motley.hpc.kernel
        does with `switches`.
      - In a site, each host that has `pinned_kernel` gets it.
    options:
      kernel_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      kernel_release:
        description: The kernel to pin, as uname -r prints it. Empty to pin none.
      kernel_needed_modules:
        description: Patterns for out-of-tree modules. If the running kernel has such a module, the pinned one must have it too.
        type: list
        elements: str
    examples: |
      - name: The next kernel is installed, ready for the switch
        hosts: all
        become: true
        vars:
          kernel_release: 6.12.57+deb13-amd64
        roles:
          - motley.hpc.kernel
