---
waits_for_jobs: false
