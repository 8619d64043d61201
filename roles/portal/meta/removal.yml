---
waits_for_jobs: false
undo: keep_nginx_off
discards: [/usr/local/lib/motley-portal]
