---
policy_licence_settings:
  sacctmgr: "{{ policy_prefix }}/bin/sacctmgr"
  lmstat: "{{ policy_lmstat }}"
  seconds: "{{ policy_licence_seconds }}"
  licences: "{{ policy_licences }}"
policy_licence_files:
  - {path: /usr/local/sbin/motley-licences, source: licences.py, mode: "0755"}
  - {path: /etc/motley/licences.json, template: licences.json.j2}
  - {path: /etc/systemd/system/motley-licences.service, template: motley-licences.service.j2}
policy_renewals: "{{ policy_table | motley.hpc.renewals }}"
policy_renewal_timer: /etc/systemd/system/motley-reservations.timer
policy_renewal_files:
  - {path: /etc/systemd/system/motley-reservations.service, template: motley-reservations.service.j2}
  - {path: "{{ policy_renewal_timer }}", source: motley-reservations.timer}

policy_state:
  files:
    - "{{ policy_licence_files if policy_licences else [] }}"
    - "{{ policy_renewal_files if policy_renewals else [] }}"
  services:
    # On each controller, as either may be the one that is left.
    - {name: motley-reservations.timer, restart_on: ["{{ policy_renewal_timer }}"], when: "{{ policy_renewals }}"}
    - {name: motley-licences, restart_on: "{{ policy_licence_files }}", when: "{{ policy_licences }}"}
