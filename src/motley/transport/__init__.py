"""The one way to a host outside a playbook."""
