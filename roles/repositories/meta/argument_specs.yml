---
argument_specs:
  main:
    short_description: Points apt or dnf at a proxy, a mirror and further package sources
    description:
      - With dnf it also enables EPEL and CRB, which the other roles need.
      - In a site, hosts get it if `repositories` has a proxy, a mirror or further sources for them, or if they need EPEL.
    options:
      repositories_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      repositories_proxy:
        description: The URL of an HTTP proxy for packages. Empty for none.
      repositories_mirror:
        description: The URL of a mirror that replaces the distribution's sources. Empty to leave them.
      repositories_security_mirror:
        description: The URL of the mirror for security updates. It is used only together with a mirror.
      repositories_extra:
        description: >-
          Further sources. Each has a name, a url and a key, which is a file on the admin's machine, or empty to trust the source. For apt it also has
          a suite and components. For dnf, unsigned says that the key signs only the package lists.
        type: list
        elements: dict
      repositories_components:
        description: The components to take from the mirror, like main.
        type: list
        elements: str
      repositories_slurm_release:
        description: The release to pin Slurm's packages to, like 25.11. Empty for no pin.
      repositories_adds_epel:
        description: With dnf, whether to enable EPEL and CRB, or the distribution's equivalents.
        type: bool
      repositories_is_bundled:
        description: Whether the proxy serves an offline bundle.
        type: bool
    examples: |
      - name: Packages come through our proxy, and from a folder of our own
        hosts: all
        become: true
        vars:
          repositories_proxy: http://proxy.example.org:3142
          repositories_extra:
            - {name: own, url: "file:/srv/packages", suite: ./, components: [], key: ""}
        roles:
          - motley.hpc.repositories
