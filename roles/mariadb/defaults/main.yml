---
mariadb_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
mariadb_database: "{{ motley_database.name | default('slurm_acct_db') }}"
mariadb_user: slurm
mariadb_password: "{{ lookup('motley.hpc.secret', 'database_password') | b64decode if motley_site is defined else omit }}"
mariadb_buffer_pool: 1G
