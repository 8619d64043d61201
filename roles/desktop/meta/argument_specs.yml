---
argument_specs:
  main:
    short_description: Installs a VNC server, so that a job can run a graphical application for the portal to show
    options:
      desktop_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      desktop_packages:
        description: The packages of the graphical applications.
        type: list
        elements: str
