---
# What every scenario shares. `motley test` sets MOTLEY_CHECKOUT and MOLECULE_GLOB.
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook: [--inventory=/var/lib/motley-lab/running/cluster.yml]
  env:
    # There is no site until the lab is up; the site playbook itself refuses to run without one.
    ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: "false"
  playbooks:
    create: ../steps/create.yml
    converge: ../steps/converge.yml
    destroy: ../steps/destroy.yml
scenario:
  # The next scenario, or `motley test` at its end, takes the lab down.
  test_sequence: [destroy, create, converge, verify]
  converge_sequence: [destroy, create, converge]
verifier:
  name: testinfra
  directory: .
  # The checks of `motley verify`.
  additional_files_or_dirs:
    - ../../../src/motley/checks/test_*.py
  options:
    p: motley.checks.plugin
    motley-site: /var/lib/motley-lab/running
    durations: "25"
