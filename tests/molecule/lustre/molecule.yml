---
# Fabrics, LNet and Lustre clients, on the lab's stand-ins.
ansible:
  playbooks:
    create: create.yml
