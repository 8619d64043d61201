---
# Containers share their machine's clock.
chrony_sets_clock: false
