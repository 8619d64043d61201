---
lnet_program: /usr/local/sbin/motley-lnet

lnet_state:
  files:
    - {path: /etc/lnet.conf, template: lnet.conf.j2}
    - path: /etc/modprobe.d/zz-motley-lnet.conf
      template: modprobe.conf.j2
      when: "{{ lnet_config.module_options | default({}) }}"
    - {path: /usr/local/sbin/motley-lnet-routes, template: routes.sh.j2, mode: "0755", when: "{{ lnet_is_handed_over }}"}
    - {path: "{{ lnet_program }}", source: motley-lnet, mode: "0755", when: "{{ not lnet_is_handed_over }}"}
    - {path: /etc/systemd/system/lnet.service, template: lnet.service.j2, when: "{{ not lnet_is_handed_over }}"}
    - path: /etc/systemd/system/motley-lnet-reach.service
      template: reach.service.j2
      when: "{{ lnet_mounts and not lnet_is_handed_over }}"
  services:
    - {name: lnet, start: false}
