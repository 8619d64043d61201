---
in_use: lnet_in_use
remove_folders: [/var/lib/motley/lustre-builds]
