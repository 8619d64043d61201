---
amdgpu_rules: /etc/udev/rules.d/70-motley-amdgpu.rules
amdgpu_unit: /etc/systemd/system/motley-amdgpu.service

amdgpu_state:
  files:
    - {path: "{{ amdgpu_rules }}", source: amdgpu.rules}
    - {path: "{{ amdgpu_unit }}", source: motley-amdgpu.service}
    - path: "{{ amdgpu_slurm_conf_dir }}/motley-{item}.d/00-amd-gpus"
      source: ../../nvidia/files/{item}
      mode: "0755"
      each: [prolog, epilog]
  services:
    - {name: motley-amdgpu, restart_on: ["{{ amdgpu_unit }}", "{{ amdgpu_rules }}"]}
