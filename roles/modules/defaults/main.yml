---
modules_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
modules_tree: "{{ motley_host.software.path | default('/apps') }}"
modules_uid: "{{ motley_host.software.uid | default(64032) }}"
modules_folder: "{{ motley_host.software.makes | default('') }}"
modules_has_lmod: "{{ motley_host.software.is_user | default(true) }}"
modules_has_toolchain: "{{ motley_host.software.has_toolchain | default(false) }}"
modules_hardware: "{{ motley_host.software.node_type | default('') }}"
modules_more_paths: []
