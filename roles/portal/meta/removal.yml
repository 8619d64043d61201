---
waits_for_jobs: false
undo: keep_nginx_off
remove_folders: [/usr/local/lib/motley-portal, /var/lib/motley-gate, /var/lib/motley-portal]
