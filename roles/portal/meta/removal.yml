---
waits_for_jobs: false
discards: [/usr/local/lib/motley-portal]
