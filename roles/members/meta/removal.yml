---
waits_for_jobs: false
remove_folders: [/usr/local/lib/motley/module_utils]
