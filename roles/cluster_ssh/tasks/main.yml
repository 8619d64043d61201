---
- name: The host's key has a certificate
  motley.hpc.ssh_trust:
    names: "{{ cluster_ssh_names if cluster_ssh_is_client else [] }}"
    clients: "{{ cluster_ssh_clients if cluster_ssh_is_server else [] }}"
    authority: "{{ cluster_ssh_authority }}"
    authority_public: "{{ cluster_ssh_authority_public }}"
    served: "{{ cluster_ssh_shared_key | motley.hpc.public_key }}"

- name: SSH trusts the cluster's hosts
  motley.hpc.state:
    state: "{{ cluster_ssh_state }}"
