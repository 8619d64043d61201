---
# Not declared state: the packages are too large to compare at every run. First, as a source must not be empty.
- name: The host has Slurm's compiled packages
  motley.hpc.slurm_build:
    os: "{{ slurm_build_os }}"
    version: "{{ slurm_build_version }}"
    source: "{{ slurm_build_source }}"
    sha256: "{{ slurm_build_sha256 }}"
    cache: "{{ slurm_build_cache }}"
    folder: "{{ slurm_build_folder }}"
    features: "{{ slurm_build_features }}"
    build_packages: "{{ slurm_build_packages }}"
    index_packages: "{{ slurm_build_system.index_packages }}"
  when: slurm_build_source | length > 0

- name: The package manager has the compiled packages as a source
  motley.hpc.state:
    state: "{{ slurm_build_state }}"
