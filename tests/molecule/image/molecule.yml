---
# `motley test --image REF`: the roles and the checks of `verify`, on any system.
ansible:
  env:
    LAB_SITE: plain
