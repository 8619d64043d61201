---
# One role without a site. `motley test --role` starts its hosts, and sets ROLE and ROLE_FOLDER.
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook: ["--inventory=${ROLE_FOLDER}/inventory"]
  env:
    ANSIBLE_INJECT_FACT_VARS: "false"
    # A connection that an earlier run left open leads to a container that is gone.
    ANSIBLE_SSH_CONTROL_PATH_DIR: ${ROLE_FOLDER}/ssh
  playbooks:
    converge: ${ROLE_FOLDER}/play.yml
scenario:
  test_sequence: [converge, idempotence, verify]
verifier:
  name: testinfra
  directory: .
  additional_files_or_dirs:
    - ../../roles/test_${ROLE}.py
