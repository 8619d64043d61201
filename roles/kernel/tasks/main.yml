---
- name: The boot loader's default entry can be chosen
  motley.hpc.state:
    state: "{{ kernel_state }}"

# Not declared state: the work depends on the kernel that is running.
- name: The pinned kernel is installed, and the running one is kept
  motley.hpc.kernel:
    release: "{{ kernel_release }}"
    names: "{{ kernel_system.names }}"
    needed_modules: "{{ kernel_needed_modules }}"
