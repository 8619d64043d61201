---
waits_for_jobs: false
undo: release_kernel
