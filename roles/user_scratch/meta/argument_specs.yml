---
argument_specs:
  main:
    short_description: Gives each user a private folder on a scratch file system, and sets SCRATCH
    description:
      - A folder is made when its user logs in or starts a job. Nothing that exists is changed, and nothing is ever removed.
      - >-
        In a site, it follows `user_scratch` of a share or a Lustre file system. The hosts that run Slurm and mount it get the role, and so does the
        share's server.
    options:
      user_scratch_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      user_scratch_path:
        description: The folder that holds the users' folders. It is empty on a file server that does not mount its own share.
      user_scratch_is_mounted:
        description: Whether that folder is a mount point. If so, nothing is made in it while nothing is mounted there.
        type: bool
      user_scratch_export:
        description: On the file server, the exported folder.
      user_scratch_opens:
        description: Whether the exported folder gets mode 1777, so that users can make their own folders where root is squashed.
        type: bool
      user_scratch_users:
        description: The users whose folders are made at once.
        type: list
        elements: str
      user_scratch_takes_logins:
        description: Whether every SSH session makes the folder, also one of scp or rsync. The role then installs `/etc/ssh/sshrc`, if there is none.
        type: bool
      user_scratch_runs_jobs:
        description: Whether to add scripts to the prolog and the task prolog of the role agent.
        type: bool
      user_scratch_slurm_conf_dir:
        description: The folder that holds those.
    examples: |
      - name: Users have their own folders in /scratch
        hosts: all
        become: true
        vars:
          mounts_folders:
            - {path: /scratch, source: tmpfs, type: tmpfs, options: "size=1G,mode=755"}
          user_scratch_path: /scratch
        roles:
          - motley.hpc.mounts
          - motley.hpc.user_scratch
