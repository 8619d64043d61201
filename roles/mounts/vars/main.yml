---
mounts_by_os:
  debian:
    nfs_packages: [nfs-common]
  el:
    nfs_packages: [nfs-utils]
mounts_system: "{{ mounts_by_os | motley.hpc.for_os(mounts_os) }}"

mounts_state:
  packages: "{{ mounts_system.nfs_packages if mounts_folders | motley.hpc.has_mount_type('nfs') else [] }}"
  # Else sshd could not read the keys in a home.
  selinux: {booleans: "{{ ['use_nfs_home_dirs'] if mounts_folders | motley.hpc.has_mount_type('nfs', 'lustre') else [] }}"}
  mounts: "{{ mounts_folders }}"
