---
remove_folders: [/usr/local/lib/motley/node]
