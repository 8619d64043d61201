---
# A smaller lab on Slurm 22.05, with slurm.conf on every host.
ansible:
  env:
    LAB_SITE: ${MOTLEY_CHECKOUT}/tests/molecule/debian12/site
verifier:
  # Its first test runs `verify`.
  additional_files_or_dirs:
    - ../common/test_*.py
