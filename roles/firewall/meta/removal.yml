---
# It could shut out a new host.
stage: first
waits_for_jobs: false
