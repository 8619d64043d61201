---
remove_folders: [/run/motley/usage, /var/lib/motley-usage-recorder]
