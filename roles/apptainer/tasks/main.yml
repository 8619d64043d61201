---
- name: Apptainer's commands are in place
  motley.hpc.state:
    state: "{{ apptainer_state }}"

# Not declared state: 100 MB from the admin's machine would be compared at every run.
- name: Apptainer is unpacked
  motley.hpc.apptainer:
    version: "{{ apptainer_version }}"
    arch: "{{ apptainer_arch }}"
    prefix: "{{ apptainer_prefix }}"
    wrappers: "{{ apptainer_wrappers }}"
    bundle: "{{ apptainer_bundle }}"
  when: apptainer_is_from_conda
