---
argument_specs:
  main:
    short_description: Installs a pinned kernel and its DKMS modules, and keeps the running kernel
    options:
      kernel_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      kernel_release:
        description: The kernel to pin, as uname -r prints it. Empty to pin none.
      kernel_needed_modules:
        description: Patterns for out-of-tree modules. If the running kernel has such a module, the pinned one must have it too.
        type: list
        elements: str
