---
mariadb_by_os:
  debian:
    packages: [mariadb-server, mariadb-client]
    conf_file: /etc/mysql/mariadb.conf.d/60-motley.cnf
    listens_everywhere: false
  el:
    packages: [mariadb-server, mariadb]
    conf_file: /etc/my.cnf.d/zz-motley.cnf
    listens_everywhere: true
mariadb_system: "{{ mariadb_by_os | motley.hpc.for_os(mariadb_os) }}"

mariadb_state:
  packages: "{{ mariadb_system.packages }}"
  files:
    - {path: "{{ mariadb_system.conf_file }}", template: server.cnf.j2}
  services:
    - name: mariadb
      restart_on: ["{{ mariadb_system.conf_file }}"]
      health_check: [mariadb-admin, ping]
