---
# The other roles would still install from its folder.
stage: first
waits_for_jobs: false
discards: [/var/cache/motley-slurm]
