---
argument_specs:
  main:
    short_description: Installs a VNC server, so that a job can run a graphical application for the portal to show
    description:
      - Inside a job, `motley-desktop COMMAND` gives the command a screen that only the job's owner can reach. No network port is opened.
      - In a site, the nodes of each partition that `portal.desktops` names get it, with that desktop's `packages`.
    options:
      desktop_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      desktop_packages:
        description: The packages of the graphical applications.
        type: list
        elements: str
    examples: |
      - name: Jobs can open a terminal window
        hosts: all
        become: true
        vars:
          desktop_packages: [xterm]
        roles:
          - motley.hpc.desktop
