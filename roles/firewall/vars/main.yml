---
firewall_by_os:
  debian:
    packages: [nftables]
    service: motley-firewall
    files:
      - {path: /etc/motley/firewall.nft, template: firewall.nft.j2}
      - {path: /usr/local/sbin/motley-firewall, source: motley-firewall, mode: "0755"}
      - path: /etc/systemd/system/motley-firewall.service
        template: nftables.service.j2
        item: {description: Motley's firewall, table: motley, program: /usr/local/sbin/motley-firewall, listing: /run/motley-firewall.loaded}
    reload: []
    health_check: []
  el:
    packages: [firewalld]
    service: firewalld
    # A policy holds for every zone, so the site's zones stay as they are.
    files:
      - {path: /etc/firewalld/policies/motley.xml, template: policy.xml.j2, validate: [sh, -c, "{{ firewall_ssh_test }}", "%s"]}
    reload: [firewall-cmd, --reload]
    health_check: [firewall-cmd, --info-policy=motley]
firewall_system: "{{ firewall_by_os | motley.hpc.for_os(firewall_os) }}"
firewall_ssh_test: >-
  for port in $(sshd -T | sed -n 's/^listenaddress .*:\([0-9][0-9]*\).*/\1/p'); do
  grep -q "^  <port port=.$port. protocol=.tcp./>" "$0" || { echo "sshd listens on $port; add it to access.ports"; exit 1; }; done

firewall_state:
  when: "{{ firewall_enabled | bool }}"
  packages: "{{ firewall_system.packages }}"
  files: "{{ firewall_system.files }}"
  services:
    - name: "{{ firewall_system.service }}"
      reload_on: "{{ firewall_system.files }}"
      reload: "{{ firewall_system.reload }}"
      health_check: "{{ firewall_system.health_check }}"
