"""What imports Ansible: evaluating roles, running playbooks, and the vault."""
