---
metrics_by_os:
  all:
    from_another_release: {}
    exporter_service: prometheus-node-exporter
  debian:
    gmond_packages: [ganglia-monitor]
    gmond_service: ganglia-monitor
    # The dynamic loader fills in the architecture.
    module_folder: /usr/$LIB/ganglia
    exporter: prometheus-node-exporter
  debian13:
    # Debian 13 has no gmond, and Debian 12's runs on it.
    gmond_packages: []
    from_another_release: {suite: bookworm, packages: [ganglia-monitor, libganglia1, libpcre3]}
  el:
    gmond_packages: [ganglia-gmond]
    gmond_service: gmond
    module_folder: /usr/lib64/ganglia
    exporter: node-exporter
  openeuler:
    exporter: node_exporter
    exporter_service: node_exporter
metrics_system: "{{ metrics_by_os | motley.hpc.for_os(metrics_os) }}"
metrics_drop_in: /etc/systemd/system/{{ metrics_system.gmond_service }}.service.d/motley.conf
metrics_unit: /etc/systemd/system/motley-collector.service
metrics_textfile: /var/lib/prometheus/node-exporter/motley.prom
metrics_target:
  sender: "{{ inventory_hostname_short }}:{{ inventory_hostname_short }}"
  address: "{{ metrics_server }}"
  port: "{{ metrics_port }}"
metrics_settings:
  sources: "{{ metrics_sources }}"
  lustre_mounts: "{{ metrics_lustre_mounts }}"
  watched: "{{ metrics_watched }}"
  interval: "{{ metrics_interval }}"
  ganglia: "{{ metrics_target if metrics_server else {} }}"
  textfile: "{{ metrics_textfile if metrics_prometheus else '' }}"
metrics_program: "{{ 'motley.node' | motley.hpc.package_files('/usr/local/lib/motley/node') }}"
# gmond's own, by the seconds between readings.
metrics_of_gmond:
  20: [cpu_user, cpu_system, cpu_idle, cpu_nice, cpu_wio, load_one, load_five, load_fifteen, proc_run, proc_total]
  40: [mem_free, mem_shared, mem_buffers, mem_cached, swap_free, bytes_in, bytes_out, pkts_in, pkts_out]
  60: [cpu_num, cpu_speed, mem_total, swap_total, boottime, os_name, os_release, location, gexec]
  # On ARM, machine_type is stray bytes, at which gmetad drops the rest of that cluster's report.
  30: "{{ ['machine_type'] if metrics_arch == 'x86_64' else [] }}"
  300: [disk_total, disk_free, part_max_used]

metrics_state:
  packages:
    - "{{ metrics_system.gmond_packages if metrics_server else [] }}"
    - "{{ [metrics_system.exporter] if metrics_prometheus else [] }}"
  from_another_release: "{{ metrics_system.from_another_release if metrics_server else {} }}"
  files:
    - {path: /etc/ganglia/gmond.conf, template: gmond.conf.j2}
    - {path: "{{ metrics_drop_in }}", source: gmond.conf, when: "{{ metrics_server }}"}
    - {path: /etc/motley/metrics.json, template: metrics.json.j2, when: "{{ metrics_sources }}"}
    - {path: "{{ metrics_unit }}", template: motley-collector.service.j2, when: "{{ metrics_sources }}"}
  services:
    - name: "{{ metrics_system.gmond_service }}"
      restart_on: [/etc/ganglia/gmond.conf, "{{ metrics_drop_in }}"]
      when: "{{ metrics_server }}"
    - {name: "{{ metrics_system.exporter_service }}", when: "{{ metrics_prometheus }}"}
    - name: motley-collector
      restart_on: ["{{ metrics_unit }}", /etc/motley/metrics.json, /etc/motley/node.json, "{{ metrics_program }}"]
      when: "{{ metrics_sources }}"
