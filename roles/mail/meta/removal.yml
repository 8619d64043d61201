---
waits_for_jobs: false
remove_folders: [/var/spool/motley-mail]
