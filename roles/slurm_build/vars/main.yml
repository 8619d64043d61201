---
slurm_build_by_os:
  debian:
    # The archive names the rest itself.
    packages: [build-essential, bzip2]
    jwt_packages: []
    features: []
    index_packages: []
    # What the packages need, which the sources cannot tell before they are made.
    libraries: [munge, libpmix-dev, libswitch-perl]
    source_file: /etc/apt/sources.list.d/motley-slurm-build.list
    source_text: "deb [trusted=yes] file:{{ slurm_build_folder }} ./"
  el:
    packages:
      - autoconf
      - automake
      - bzip2
      # Without these two it has no cgroup v2, and says nothing.
      - dbus-devel
      - kernel-headers
      - gcc
      - http-parser-devel
      - hwloc-devel
      - json-c-devel
      - libcurl-devel
      - libyaml-devel
      - lua-devel
      - make
      - mariadb-devel
      - munge-devel
      - numactl-devel
      - pam-devel
      - perl
      - perl-devel
      - pmix-devel
      - readline-devel
      - rpm-build
      - tar
    jwt_packages: [libjwt-devel]
    features: [hwloc, jwt, lua, numa, pmix, slurmrestd, yaml]
    index_packages: [createrepo_c]
    libraries: [munge, bash-completion]
    source_file: /etc/yum.repos.d/motley-slurm-build.repo
    # EPEL's packages have the same names.
    source_text: |-
      [motley-slurm-build]
      name=Slurm
      baseurl=file://{{ slurm_build_folder }}
      gpgcheck=0
      priority=1
  openeuler:
    jwt_packages: []
    features: [hwloc, lua, numa, pmix, slurmrestd, yaml]
slurm_build_system: "{{ slurm_build_by_os | motley.hpc.for_os(slurm_build_os) }}"
slurm_build_folder: /var/cache/motley-slurm

slurm_build_state:
  files:
    - path: "{{ slurm_build_system.source_file }}"
      content: "# Managed by Motley. Changes made here are lost.\n{{ slurm_build_system.source_text }}\n"
      when: "{{ slurm_build_source }}"

slurm_build_bundled:
  packages: ["{{ slurm_build_packages }}", "{{ slurm_build_system.index_packages }}", "{{ slurm_build_system.libraries }}"]
  source: "{{ slurm_build_source }}"
  sha256: "{{ slurm_build_sha256 }}"
