---
repositories_by_os:
  debian:
    manager: apt
    suites: [""]
    components: [main, non-free-firmware]
    all_components: [main, contrib, non-free, non-free-firmware]
    shipped: [/etc/apt/sources.list.d/debian.sources]
    key_folder: /etc/apt/keyrings
  debian12:
    suite: bookworm
  debian13:
    suite: trixie
  ubuntu:
    suite: noble
    suites: ["", -updates, -security]
    components: &components [main, restricted, universe, multiverse]
    all_components: *components
    shipped: [/etc/apt/sources.list.d/ubuntu.sources]
  el:
    manager: dnf
    components: []
    # On a mirror.
    folders:
      - 9/BaseOS/$basearch/os
      - 9/AppStream/$basearch/os
      - 9/CRB/$basearch/os
      - 9/extras/$basearch/os
    builder_source: crb
    epel: [epel-release]
    key_folder: /etc/pki/rpm-gpg
  rocky:
    key: RPM-GPG-KEY-Rocky-9
    shipped: [/etc/yum.repos.d/rocky.repo, /etc/yum.repos.d/rocky-extras.repo]
  alma:
    key: RPM-GPG-KEY-AlmaLinux-9
    shipped:
      - /etc/yum.repos.d/almalinux-baseos.repo
      - /etc/yum.repos.d/almalinux-appstream.repo
      - /etc/yum.repos.d/almalinux-crb.repo
      - /etc/yum.repos.d/almalinux-extras.repo
  rhel:
    key: RPM-GPG-KEY-redhat-release
    shipped: []
    builder_source: codeready-builder-for-rhel-9-(x86_64|aarch64)-rpms
    epel: []
  openeuler:
    folders:
      - OS/$basearch
      - everything/$basearch
      - EPOL/main/$basearch
      - update/$basearch
    key: RPM-GPG-KEY-openEuler
    shipped: [/etc/yum.repos.d/openEuler.repo]
    builder_source: EPOL
    epel: []
repositories_system: "{{ repositories_by_os | motley.hpc.for_os(repositories_os) }}"
repositories_files:
  apt:
    - {path: /etc/apt/apt.conf.d/50motley-proxy, template: apt-proxy.j2, when: "{{ repositories_proxy }}"}
    - {path: /etc/apt/apt.conf.d/50motley-bundle, source: apt-bundle, when: "{{ repositories_is_bundled }}"}
    - {path: /etc/apt/sources.list, template: sources.list.j2, when: "{{ repositories_mirror }}"}
    - {path: "/etc/apt/sources.list.d/motley-{name}.list", template: extra.list.j2, each: "{{ repositories_extra }}"}
    - {path: /etc/apt/preferences.d/motley-slurm, template: slurm-pin.j2, when: "{{ repositories_slurm_release }}"}
  dnf:
    - {path: /etc/yum.repos.d/motley.repo, template: mirror.repo.j2, when: "{{ repositories_mirror }}"}
    - {path: "/etc/yum.repos.d/motley-{name}.repo", template: extra.repo.j2, each: "{{ repositories_extra }}"}
    - {path: /etc/motley/slurm-pin, content: "{{ repositories_slurm_release }}\n", when: "{{ repositories_slurm_release }}"}

repositories_state:
  files:
    - "{{ repositories_files[repositories_system.manager] }}"
    - {path: "{item}", absent: true, each: "{{ repositories_system.shipped }}", when: "{{ repositories_mirror }}"}
    - "{{ repositories_extra | motley.hpc.key_files(repositories_system.key_folder) }}"
