---
waits_for_jobs: false
undo: keep_nginx_off
