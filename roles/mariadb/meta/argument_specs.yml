---
argument_specs:
  main:
    short_description: Runs MariaDB, with a database and a user for slurmdbd
    description:
      - It also sets the InnoDB options that slurmdbd needs.
      - >-
        In a site, the host with the role database gets it, unless `accounting.server` names another server or `accounting.managed` is false.
        `accounting.database` names the database.
    options:
      mariadb_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      mariadb_database:
        description: The name of the database.
      mariadb_user:
        description: The name of slurmdbd's user in the database. StorageUser in slurmdbd.conf must be the same.
      mariadb_password:
        description: The password of that user.
        required: true
        no_log: true
      mariadb_buffer_pool:
        description: The size of InnoDB's cache. A cluster with millions of jobs needs 4G or more.
    examples: |
      - name: The head node has a database for Slurm's accounting
        hosts: head1
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          mariadb_password: "{{ lookup('ansible.builtin.password', 'secrets/database_password') }}"
          mariadb_buffer_pool: 512M
        roles:
          - motley.hpc.mariadb
