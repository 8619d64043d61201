---
# The default lab: x86, ARM and GPU nodes on Slurm 24.11, configless.
ansible:
  env:
    LAB_SITE: lab
  playbooks:
    converge: converge.yml
verifier:
  # Its first test runs `verify`.
  additional_files_or_dirs:
    - ../common/test_*.py
