---
# Laid over config.yml for a scenario whose first test builds the cluster, with the README's commands.
scenario:
  test_sequence: [destroy, create, verify]
