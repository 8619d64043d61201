---
ethernet_by_os:
  debian:
    packages: [iproute2]
  el:
    packages: [iproute]
ethernet_system: "{{ ethernet_by_os | motley.hpc.for_os(ethernet_os) }}"

# The module writes the network's own files, as it must be able to put the old ones back.
ethernet_state:
  packages: "{{ ethernet_system.packages }}"
  files:
    - {path: /etc/motley/ethernet.json, template: ethernet.json.j2}
