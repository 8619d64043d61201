---
nfs_server_by_os:
  all:
    kernel:
      service: {name: nfs-server, reload_on: [/etc/exports.d/motley.exports]}
      file: {path: /etc/exports.d/motley.exports, template: exports.j2}
    ganesha:
      packages: [nfs-ganesha, nfs-ganesha-vfs]
      service: {name: nfs-ganesha, restart_on: [/etc/ganesha/ganesha.conf]}
      file: {path: /etc/ganesha/ganesha.conf, template: ganesha.conf.j2}
      core_settings: []
  debian:
    kernel: {packages: [nfs-kernel-server]}
  debian13:
    # Else it will not start without CAP_SYS_RESOURCE.
    ganesha: {core_settings: [allow_set_io_flusher_fail = true]}
  el:
    kernel: {packages: [nfs-utils]}
nfs_server_system: "{{ nfs_server_by_os | motley.hpc.for_os(nfs_server_os) }}"

nfs_server_state:
  packages: "{{ nfs_server_system[nfs_server_daemon].packages }}"
  directories:
    - {path: "{path}", keep_existing: true, each: "{{ nfs_server_exports }}"}
  files: ["{{ nfs_server_system[nfs_server_daemon].file }}"]
  services: ["{{ nfs_server_system[nfs_server_daemon].service }}"]
