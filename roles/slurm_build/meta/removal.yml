---
# The other roles would still install from its folder.
stage: first
waits_for_jobs: false
remove_folders: [/var/cache/motley-slurm]
