---
waits_for_jobs: false
undo: take_out_users
