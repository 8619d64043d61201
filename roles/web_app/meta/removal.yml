---
remove_folders: [/usr/local/lib/motley-app]
