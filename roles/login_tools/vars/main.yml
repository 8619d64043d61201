---
# The tools whose packages are not just their names.
login_tools_by_os:
  all:
    curl: [curl, ca-certificates]
    seff: []
  debian:
    git: [git, ca-certificates, openssh-client]
    pkg-config: [pkgconf]
  el:
    vim: [vim-enhanced]
    pkg-config: [pkgconf-pkg-config]
  openeuler:
    pkg-config: [pkgconf]
login_tools_system: "{{ login_tools_by_os | motley.hpc.for_os(login_tools_os) }}"
login_tools_has_seff: "{{ 'seff' in login_tools_names }}"

login_tools_state:
  packages: "{{ login_tools_names | motley.hpc.packages_of(login_tools_system) }}"
  # Slurm's own seff is in none of Debian's packages, nor in those that its source builds for Debian.
  files:
    - {path: /usr/local/share/motley/seff.py, source: seff.py, when: "{{ login_tools_has_seff }}"}
    - {path: /usr/local/bin/seff, template: seff.j2, mode: "0755", keep_existing: true, when: "{{ login_tools_has_seff }}"}
