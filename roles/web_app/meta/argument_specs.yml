---
argument_specs:
  main:
    short_description: Lets a job run a web application, such as JupyterLab, for the portal to show
    description:
      - Inside a job, `motley-app COMMAND` gives the command a Unix socket that only the job's owner can reach, and can end it once it is idle.
      - In a site, the nodes of the partitions of `portal.apps` get it.
    options:
      web_app_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
    examples: |
      - name: Jobs can run web applications
        hosts: all
        become: true
        roles:
          - motley.hpc.web_app
