---
waits_for_jobs: false
remove_folders: [/var/lib/motley-prometheus, /var/lib/motley-alertmanager]
