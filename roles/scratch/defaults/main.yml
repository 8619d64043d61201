---
scratch_disk: "{{ motley_host.scratch.disk | default('') }}"
scratch_label: "{{ motley_host.scratch.label | default('motley-scratch') }}"
scratch_folder: "{{ motley_host.scratch.folder | default('') }}"
