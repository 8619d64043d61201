---
argument_specs:
  main:
    short_description: Lets users ssh to compute nodes with no keys and no known hosts of their own
    description:
      - >-
        Each host's SSH key gets a certificate, which the other hosts trust. A node then takes a client's word for who the user is, which is host-based
        authentication. It never does so for root.
      - It can also give login nodes one host key, so that users can reach them all by one name.
      - In a site, login and compute nodes get it, unless `access.ssh_to_nodes` is false. The groups that have an `alias` share the key.
    options:
      cluster_ssh_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      cluster_ssh_is_client:
        description: Whether the host has a certificate, and its users can ssh to the nodes.
        type: bool
      cluster_ssh_is_server:
        description: Whether the host admits the users of those clients.
        type: bool
      cluster_ssh_authority:
        description: The private OpenSSH key that signs the hosts' keys. No host keeps it.
        required: true
        no_log: true
      cluster_ssh_names:
        description: The names and addresses by which users reach this host.
        type: list
        elements: str
      cluster_ssh_clients:
        description: The names of the hosts that users come from.
        type: list
        elements: str
      cluster_ssh_shared_key:
        description: A private OpenSSH key that sshd offers in place of the host's own. Empty for none.
        no_log: true
    examples: |
      - name: Users of login1 can ssh to other hosts
        hosts: login1
        become: true
        vars:
          # Make it with: ssh-keygen -t ed25519 -N '' -f authority
          cluster_ssh_authority: "{{ lookup('ansible.builtin.file', 'authority') }}"
          cluster_ssh_is_server: false
        roles:
          - motley.hpc.cluster_ssh

      - name: Node1 takes their word
        hosts: node1
        become: true
        vars:
          cluster_ssh_authority: "{{ lookup('ansible.builtin.file', 'authority') }}"
          cluster_ssh_is_server: true
          cluster_ssh_clients: [login1]
        roles:
          - motley.hpc.cluster_ssh
