---
argument_specs:
  main:
    short_description: Runs MariaDB, with a database and a user for slurmdbd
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
