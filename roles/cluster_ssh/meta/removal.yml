---
waits_for_jobs: false
undo_last: remove_trust
