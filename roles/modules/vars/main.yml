---
modules_by_os:
  debian:
    packages: [lmod]
    toolchain: [gcc, g++, gfortran, make, libopenblas-dev, libopenmpi-dev, openmpi-bin]
    paths_file: /etc/lmod/modulespath
    shipped_paths: [/etc/lmod/modules, /usr/share/lmod/lmod/modulefiles]
    profile: ""
  el:
    packages: [Lmod]
    toolchain: [gcc, gcc-c++, gcc-gfortran, make, openblas-devel, openmpi-devel]
    paths_file: /etc/lmod/.modulespath
    # Its profile sets them beforehand.
    shipped_paths: []
    # environment-modules, where it is installed too, would keep the `module` command.
    profile: /usr/share/lmod/lmod/init/profile
modules_system: "{{ modules_by_os | motley.hpc.for_os(modules_os) }}"
modules_packages: ["{{ modules_system.packages }}", "{{ modules_system.toolchain if modules_has_toolchain else [] }}"]

modules_state:
  packages: "{{ modules_packages if modules_has_lmod else [] }}"
  # Not root, whom a file server squashes.
  groups:
    - {name: motley-software, gid: "{{ modules_uid }}"}
  users:
    - {name: motley-software, uid: "{{ modules_uid }}", group: motley-software}
  directories:
    - {path: "{{ modules_folder }}", owner: motley-software, group: motley-software, when: "{{ modules_folder }}"}
  files:
    - {path: "{{ modules_system.paths_file }}", template: modulespath.j2, when: "{{ modules_has_lmod }}"}
    # Ahead of the system's own `mpi`, and also before the first build has made the folder.
    - {path: /etc/profile.d/00-motley-modules.sh, content: "export LMOD_SITE_MODULEPATH={{ modules_tree }}/modules\n", when: "{{ modules_has_lmod }}"}
    - {path: /etc/profile.d/z00_lmod.sh, content: ". {{ modules_system.profile }}\n", when: "{{ modules_has_lmod and modules_system.profile }}"}
    - {path: /etc/profile.d/00-motley-path.sh, source: path.sh, when: "{{ modules_has_lmod }}"}
    - {path: /etc/motley/hardware, content: "{{ modules_hardware }}\n", when: "{{ modules_hardware }}"}
