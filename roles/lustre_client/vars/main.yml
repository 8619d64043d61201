---
lustre_client_by_os:
  debian:
    names:
      programs: lustre-client-utils
      modules: lustre-client-modules-{kernel}
      dkms: lustre-client-modules-dkms
      headers: linux-headers-{kernel}
    build_packages:
      - automake
      - bison
      - ed
      - flex
      - libelf-dev
      - libkeyutils-dev
      - libkrb5-dev
      - libmount-dev
      - libnl-genl-3-dev
      - libtool
      - xz-utils
      - zlib1g-dev
    more_build_packages: []
  el:
    names:
      programs: lustre-client
      modules: kmod-lustre-client
      dkms: lustre-client-dkms
      headers: kernel-devel-{kernel}
    build_packages:
      - automake
      - bison
      - elfutils-libelf-devel
      - flex
      - gcc
      - gcc-c++
      - keyutils-libs-devel
      - krb5-devel
      - libnl3-devel
      - libselinux-devel
      - libtool
      - libyaml-devel
      - make
      - openssl-devel
      - python3-devel
      - rpm-build
      - zlib-devel
    more_build_packages: [kernel-abi-stablelists, kernel-rpm-macros, libmount-devel]
  openeuler:
    more_build_packages: [util-linux-devel]
lustre_client_system: "{{ lustre_client_by_os | motley.hpc.for_os(lustre_client_os) }}"

lustre_client_state:
  packages: [kmod]

lustre_client_by_method:
  none: []
  packages: "{{ lustre_client_system.names | motley.hpc.pick(['programs', 'modules']) }}"
  dkms: "{{ lustre_client_system.names | motley.hpc.pick(['programs', 'dkms', 'headers']) }}"
  source: ["{{ lustre_client_build_packages }}", "{{ lustre_client_system.names.headers }}"]
lustre_client_bundled:
  packages: "{{ lustre_client_by_method[lustre_client_install] }}"
  version: "{{ lustre_client_version if lustre_client_install in ('packages', 'dkms') else '' }}"
  source: "{{ lustre_client_source if lustre_client_install == 'source' else '' }}"
  sha256: "{{ lustre_client_sha256 }}"
