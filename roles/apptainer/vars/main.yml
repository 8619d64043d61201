---
apptainer_by_os:
  all:
    tools: []
    emulator: [qemu-user-static]
    needs_profile: false
  debian:
    build_packages: [mmdebstrap, debootstrap]
  debian13:
    emulator: [qemu-user-binfmt]
  ubuntu:
    build_packages: [mmdebstrap, debootstrap, debian-archive-keyring]
    needs_profile: true
  el:
    tools: [tar, fuse3]
    build_packages: [debootstrap, debian-keyring]
  openeuler:
    build_packages: [debootstrap]
apptainer_system: "{{ apptainer_by_os | motley.hpc.for_os(apptainer_os) }}"
apptainer_is_from_conda: "{{ apptainer_install == 'conda-forge' }}"
# A folder for each version, so that running jobs keep theirs.
apptainer_prefix: /opt/motley/apptainer-{{ apptainer_version }}
apptainer_program: "{{ apptainer_prefix ~ '/bin/apptainer' if apptainer_is_from_conda else 'apptainer' }}"
apptainer_wrappers: /usr/local/lib/motley/fuse
apptainer_profile: /etc/apparmor.d/motley-apptainer
apptainer_has_profile: "{{ apptainer_is_from_conda and apptainer_system.needs_profile }}"

apptainer_state:
  packages:
    - "{{ apptainer_system.tools }}"
    - "{{ ['apptainer'] if apptainer_install == 'packages' else [] }}"
    - "{{ apptainer_system.build_packages if apptainer_builds else [] }}"
    - "{{ apptainer_system.emulator if apptainer_emulates else [] }}"
  files:
    - "{{ 'motley.launcher' | motley.hpc.package_files('/usr/local/lib/motley/launcher') }}"
    - {path: /usr/local/lib/motley/launcher/run, source: run, mode: "0755"}
    - {path: /usr/local/lib/motley/launcher/module.bash, source: module.bash}
    - {path: /usr/local/bin/motley-run, template: motley-run.j2, mode: "0755"}
    - path: /usr/local/bin/{item}
      template: apptainer.j2
      mode: "0755"
      each: [apptainer, singularity]
      when: "{{ apptainer_is_from_conda }}"
    - path: "{{ apptainer_wrappers }}/{item}"
      template: fuse.j2
      mode: "0755"
      each: [squashfuse_ll, fuse-overlayfs]
      when: "{{ apptainer_is_from_conda }}"
    - {path: "{{ apptainer_profile }}", source: apparmor, when: "{{ apptainer_has_profile }}"}
    - {path: /etc/systemd/system/motley-apparmor.service, source: motley-apparmor.service, when: "{{ apptainer_has_profile }}"}
  services:
    - {name: motley-apparmor, restart_on: ["{{ apptainer_profile }}"], when: "{{ apptainer_has_profile }}"}

apptainer_bundled:
  apptainer: "{{ [apptainer_version, apptainer_arch, apptainer_prefix] if apptainer_is_from_conda else [] }}"
