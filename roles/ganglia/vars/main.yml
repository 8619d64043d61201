---
ganglia_by_os:
  all:
    web_data: /var/lib/ganglia-web
    from_another_release: {}
  debian:
    web_service: apache2
    web_user: www-data
    web_root: /usr/share/ganglia-webfrontend
    web_conf: /etc/ganglia-webfrontend
    web_server_conf: /etc/ganglia-webfrontend/apache.conf
    has_php_service: false
    web_packages: [apache2, libapache2-mod-php, php-gd, javascript-common, fonts-dejavu-core]
    tls_packages: [openssl]
    ssl_module: /usr/lib/apache2/modules/mod_ssl.so
    port_443_files: []
  debian12:
    packages: [ganglia-monitor, gmetad]
    # Debian 12's own pages fail under its PHP.
    from_another_release: {suite: trixie, packages: [ganglia-webfrontend]}
  debian13:
    packages: [ganglia-webfrontend]
    # Debian 13 has no daemons, and Debian 12's run on it.
    from_another_release: {suite: bookworm, packages: [ganglia-monitor, gmetad, libganglia1, libpcre3]}
  ubuntu:
    packages: [ganglia-monitor, gmetad, ganglia-webfrontend]
  el:
    web_service: httpd
    web_user: apache
    web_root: /usr/share/ganglia
    web_conf: /etc/ganglia
    web_server_conf: /etc/httpd/conf.d/ganglia.conf
    web_packages: [httpd, php-fpm, php-gd, dejavu-sans-fonts]
    has_php_service: true
    tls_packages: [openssl, mod_ssl]
    ssl_module: modules/mod_ssl.so
    port_443_files: [/etc/httpd/conf.d/ssl.conf]
    packages: [ganglia-gmond, ganglia-gmetad, ganglia-web]
  openeuler:
    web_packages: [httpd, php-fpm, php-gd, dejavu-fonts]
ganglia_system: "{{ ganglia_by_os | motley.hpc.for_os(ganglia_os) }}"
ganglia_unit: /etc/systemd/system/motley-gmond.service
ganglia_drop_in: /etc/systemd/system/gmetad.service.d/motley.conf
ganglia_ports_unit: /etc/systemd/system/motley-ganglia-ports.service
# Not 443, which the portal may have on this host. Below 1024, so that no user can take it.
ganglia_tls_port: "{{ 'https' | motley.hpc.ganglia_port }}"
ganglia_tls:
  purpose: Ganglia's pages
  before: "{{ ganglia_system.web_service }}"
  certificate: "{{ ganglia_certificate or ganglia_system.web_conf ~ '/self-signed.crt' }}"
  key: "{{ ganglia_key or ganglia_system.web_conf ~ '/self-signed.key' }}"
ganglia_makes_certificate: "{{ ganglia_allow and not ganglia_certificate }}"
ganglia_gpu_reports: [gpu, gpu_memory, gpu_temperature, gpu_power]
ganglia_receivers: {path: "/etc/ganglia/clusters/{name}.conf", template: receiver.conf.j2, each: "{{ ganglia_clusters }}"}

ganglia_state:
  packages:
    - "{{ ganglia_system.web_packages }}"
    - "{{ ganglia_system.packages }}"
    - nftables
    - "{{ ganglia_system.tls_packages if ganglia_allow else [] }}"
  from_another_release: "{{ ganglia_system.from_another_release }}"
  directories:
    - path: "{{ ganglia_system.web_data }}/{item}"
      owner: "{{ ganglia_system.web_user }}"
      group: "{{ ganglia_system.web_user }}"
      mode: "0750"
      each: [conf, dwoo]
    # The pages set this mode themselves.
    - path: "{{ ganglia_system.web_data }}/dwoo/{item}"
      owner: "{{ ganglia_system.web_user }}"
      group: "{{ ganglia_system.web_user }}"
      each: [cache, compiled]
    - {path: /var/lib/ganglia/rrds, owner: ganglia, group: "{{ ganglia_system.web_user }}", mode: "0750"}
  files:
    - {path: /etc/motley/ganglia.nft, template: ganglia.nft.j2}
    - path: "{{ ganglia_ports_unit }}"
      template: nftables.service.j2
      item: {description: Keeps users from the TCP ports of gmetad and gmond, table: motley_ganglia, rules: /etc/motley/ganglia.nft}
    - path: /etc/systemd/system/motley-ganglia-certificate.service
      template: certificate.service.j2
      item: "{{ ganglia_tls }}"
      when: "{{ ganglia_makes_certificate }}"
    - path: "{item}"
      content: "# Managed by Motley. As shipped, this file takes port 443 from the portal.\n"
      each: "{{ ganglia_system.port_443_files }}"
      when: "{{ ganglia_allow and 'portal' in motley_host.roles | default([]) }}"
    - "{{ ganglia_receivers }}"
    - {path: "{{ ganglia_unit }}", template: motley-gmond.service.j2}
    - {path: /etc/ganglia/gmetad.conf, template: gmetad.conf.j2}
    - {path: "{{ ganglia_drop_in }}", source: gmetad.conf}
    - {path: "{{ ganglia_system.web_server_conf }}", template: apache.conf.j2}
    - {path: "{{ ganglia_system.web_conf }}/conf.php", source: conf.php}
    - path: "{{ ganglia_system.web_conf }}/htpasswd"
      template: htpasswd.j2
      secret: true
      group: "{{ ganglia_system.web_user }}"
      mode: "0640"
    - {path: "{{ ganglia_system.web_root }}/lib/Cache/Driver_Motley.php", source: Driver_Motley.php}
    - {path: "{{ ganglia_system.web_conf }}/rrdtool", source: rrdtool, mode: "0755"}
    - {path: "{{ ganglia_system.web_conf }}/gpu_graph.php", source: gpu_graph.php}
    - {path: "{{ ganglia_system.web_root }}/graph.d/{item}_report.php", template: report.php.j2, each: "{{ ganglia_gpu_reports }}"}
    - {path: "{{ ganglia_system.web_root }}/graph.d/slurm_{item}_report.json", template: slurm.json.j2, each: [jobs, nodes]}
    - {path: "{{ ganglia_system.web_data }}/conf/cluster_{name}.json", template: cluster.json.j2, each: "{{ ganglia_clusters }}"}
  selinux:
    # The pages query gmetad over TCP.
    booleans: [httpd_can_network_connect]
    rules:
      - (allow httpd_t reserved_port_t (tcp_socket (name_bind)))
      - (filecon "{{ ganglia_system.web_conf }}/rrdtool" file (system_u object_r bin_t ((s0) (s0))))
      - (filecon "{{ ganglia_system.web_data }}(/.*)?" any (system_u object_r httpd_sys_rw_content_t ((s0) (s0))))
  services:
    - {name: motley-ganglia-ports, reload_on: [/etc/motley/ganglia.nft, "{{ ganglia_ports_unit }}"]}
    - {name: motley-ganglia-certificate, when: "{{ ganglia_makes_certificate }}"}
    - {name: motley-gmond, restart_on: ["{{ ganglia_unit }}", "{{ ganglia_receivers }}"]}
    - name: gmetad
      restart_on: [/etc/ganglia/gmetad.conf, "{{ ganglia_drop_in }}"]
      health_check: [bash, -c, "cat </dev/tcp/127.0.0.1/8651"]
      health_check_output: </GANGLIA_XML>
    - {name: php-fpm, when: "{{ ganglia_system.has_php_service }}"}
    - name: "{{ ganglia_system.web_service }}"
      restart_on: ["{{ ganglia_system.web_server_conf }}"]
      reload_on: "{{ [ganglia_certificate] if ganglia_certificate else [] }}"
      hint: Are the files of `monitoring.certificate` and `monitoring.key` on this host, and are ports 80 and {{ ganglia_tls_port }} free?
