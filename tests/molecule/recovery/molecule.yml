---
# Two controllers with accounting, guarded logins, a firewall and backups.
ansible:
  env:
    LAB_SITE: ${MOTLEY_CHECKOUT}/tests/molecule/recovery/site
