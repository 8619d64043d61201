---
argument_specs:
  main:
    short_description: Creates local users and groups with the same ids on every host, and locks out those that are removed
    description:
      - Users' SSH keys are kept in `/etc/ssh/motley-keys`, and not in their homes. A removed user's files stay.
      - >-
        In a site that has `users`, the hosts that run Slurm get it, and so do file servers and the database host. It follows `users.local`,
        `users.groups` and `access.admins`.
    options:
      users_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      users_accounts:
        description: >-
          The users. Each has a name, a uid and a group. It may also have groups, comment, shell, home, only_at_creation, make_home_at and ssh_keys.
        type: list
        elements: dict
      users_groups:
        description: The groups. Each has a name and a gid.
        type: list
        elements: dict
      users_admins_only:
        description: Whether sshd refuses these users, except the admins.
        type: bool
      users_admins:
        description: Users and groups whom sshd admits even then. Root and Ansible's user always are.
        type: list
        elements: str
      users_has_directory:
        description: Whether users also come from a directory. sshd then refuses every account except the admins, and not only those listed here.
        type: bool
      users_allowed:
        description: The directory's users and groups whom sshd admits, besides the admins. Empty for all, unless only admins are admitted.
        type: list
        elements: str
    examples: |
      - name: The user alice can log in to every host
        hosts: all
        become: true
        vars:
          users_groups:
            - {name: alice, gid: 2001}
            - {name: physics, gid: 3001}
          users_accounts:
            - name: alice
              uid: 2001
              group: alice
              groups: [physics]
              shell: /bin/bash
              home: /home/alice
              make_home_at: /home/alice
              # Put the user's public key beside the playbook.
              ssh_keys: ["{{ lookup('ansible.builtin.file', 'alice.pub') }}"]
        roles:
          - motley.hpc.users
