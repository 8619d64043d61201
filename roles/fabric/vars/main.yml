---
fabric_by_os:
  all:
    managers: {infiniband: opensm, omnipath: opa-fm}
    omnipath_firmware: [linux-firmware]
  debian:
    base: [kmod, iproute2]
    stack: [rdma-core, ibverbs-providers, ibverbs-utils]
    tools: {infiniband: [infiniband-diags], omnipath: [opa-basic-tools, libpsm2-2]}
    omnipath_manager_unit: opa-fm
    has_network_manager: false
  debian12:
    omnipath_firmware: [firmware-misc-nonfree]
  debian13:
    omnipath_firmware: [firmware-intel-misc]
  el:
    base: [kmod, iproute]
    stack: [rdma-core, libibverbs, libibverbs-utils]
    tools: {infiniband: [infiniband-diags], omnipath: [opa-basic-tools, libpsm2]}
    omnipath_manager_unit: opafm
    has_network_manager: true
fabric_system: "{{ fabric_by_os | motley.hpc.for_os(fabric_os) }}"
fabric_drivers: {infiniband: mlx5_ib, omnipath: hfi1}
fabric_program: /usr/local/sbin/motley-ipoib
fabric_conf: /etc/motley/ipoib.json
fabric_unit: /etc/systemd/system/motley-ipoib.service
fabric_unmanaged: /etc/NetworkManager/conf.d/90-motley-ipoib.conf
fabric_opensm_unit: /etc/systemd/system/opensm.service

fabric_kernel_stack:
  - "{{ fabric_system.stack }}"
  - "{{ fabric_system.tools | motley.hpc.pick(fabric_kinds) }}"
  - "{{ fabric_system.managers | motley.hpc.pick(fabric_managers) }}"
  - "{{ fabric_system.omnipath_firmware if 'omnipath' in fabric_kinds and fabric_installs_firmware else [] }}"
  - "{{ ['opa-fastfabric'] if 'omnipath' in fabric_kinds and fabric_installs_reports else [] }}"
fabric_stack_packages: "{{ fabric_vendor_packages if fabric_stack == 'vendor' else fabric_system.stack }}"

fabric_state:
  packages:
    - "{{ fabric_system.base }}"
    # An OFED brings its own tools and subnet manager, which conflict with the distribution's.
    - "{{ fabric_vendor_packages if fabric_stack == 'vendor' else fabric_kernel_stack }}"
  install_when_drained: "{{ [] if inventory_hostname in motley_rolled | default([]) else fabric_stack_packages }}"
  files:
    - {path: /etc/security/limits.d/90-motley-rdma.conf, source: limits.conf}
    - {path: "{{ fabric_program }}", source: ipoib.py, mode: "0755"}
    - {path: "{{ fabric_conf }}", template: ipoib.json.j2}
    - {path: "{{ fabric_unit }}", template: motley-ipoib.service.j2}
    - {path: "{{ fabric_unmanaged }}", template: unmanaged.conf.j2, when: "{{ fabric_system.has_network_manager and fabric_interfaces }}"}
    - {path: "{{ fabric_opensm_unit }}", template: opensm.service.j2, when: "{{ 'infiniband' in fabric_managers }}"}
  services:
    # A restart takes nothing from an interface that is in use.
    - name: motley-ipoib
      restart_on: ["{{ fabric_conf }}", "{{ fabric_unit }}", "{{ fabric_unmanaged }}"]
      pending_changes: ["{{ fabric_program }}", pending]
    - name: opensm
      restart_on: ["{{ fabric_opensm_unit }}"]
      log: /var/log/opensm.log
      when: "{{ 'infiniband' in fabric_managers }}"
    - name: "{{ fabric_system.omnipath_manager_unit }}"
      when: "{{ 'omnipath' in fabric_managers }}"
