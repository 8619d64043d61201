---
# The other roles would still install from its sources.
stage: first
waits_for_jobs: false
undo: remove_dnf_proxy
