---
# Laid over config.yml by `motley test --long` and `--image`.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify]
