---
# useradd refuses a name that the directory still has.
stage: first
undo: leave_directory
# Preflight has refused the run if a user of the directory has a job.
waits_for_jobs: false
