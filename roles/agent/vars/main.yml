---
agent_settings:
  name: "{{ inventory_hostname if motley_site is defined else inventory_hostname_short }}"
  slurm_prefix: "{{ agent_slurm_prefix }}"
  slurm_conf: "{{ agent_slurm_conf }}"
  memory_mib: "{{ agent_memory_mib }}"
  mounts: "{{ agent_mounts }}"
  links: "{{ agent_links }}"
  fabric_ports: "{{ agent_fabric_ports }}"
  fabric_cards: "{{ agent_fabric_cards }}"
  gpu_cards: "{{ agent_gpu_cards }}"
  amd_gpus: "{{ agent_amd_gpus }}"
  disks: "{{ agent_disks }}"
  min_free_mib: "{{ agent_min_free_mib }}"
  skip: "{{ agent_skip }}"

agent_state:
  files:
    - "{{ 'motley.node' | motley.hpc.package_files('/usr/local/lib/motley/node') }}"
    - {path: /etc/motley/node.json, template: node.json.j2}
    - {path: "/usr/local/sbin/{item}", source: "{item}", mode: "0755", each: [motley-node, motley-health]}
    # In this role, as they must be on the node before the controller names them.
    - path: "{{ agent_slurm_conf_dir }}/{item}"
      source: "{item}"
      mode: "0755"
      each: [motley-prolog, motley-epilog]
      when: "{{ agent_runs_jobs }}"
    - {path: "{{ agent_slurm_conf_dir }}/motley-task-prolog", source: motley-prolog, mode: "0755", when: "{{ agent_runs_jobs }}"}
    - "{{ agent_prologs | motley.hpc.script_files(agent_slurm_conf_dir ~ '/motley-prolog.d') }}"
    - "{{ agent_epilogs | motley.hpc.script_files(agent_slurm_conf_dir ~ '/motley-epilog.d') }}"
