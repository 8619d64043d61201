---
kernel_by_os:
  debian:
    boot_file: {path: /etc/default/grub.d/90-motley-kernel.cfg, source: grub.cfg}
    names:
      image: linux-image-{kernel}
      headers: linux-headers-{kernel}
      more: []
  ubuntu:
    # The drivers of RDMA cards are there.
    names: {more: ["linux-modules-extra-{kernel}"]}
  el:
    boot_file: {path: /etc/sysconfig/kernel, source: sysconfig}
    names:
      image: kernel-{kernel}
      headers: kernel-devel-{kernel}
      more: [grubby]
kernel_system: "{{ kernel_by_os | motley.hpc.for_os(kernel_os) }}"

kernel_state:
  files: "{{ [kernel_system.boot_file] if kernel_release else [] }}"

kernel_bundled:
  packages: "{{ kernel_system.names | motley.hpc.kernel_packages(kernel_release) }}"
