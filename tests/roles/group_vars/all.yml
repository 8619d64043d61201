---
# A role's hosts are in a group of its name, so ROLE.yml in this folder has what its containers need.
ansible_ssh_common_args: -F /var/lib/motley-lab/ssh_config
ansible_pipelining: true
ansible_python_interpreter: /usr/bin/python3
