---
in_use: lnet_in_use
discards: [/var/lib/motley/lustre-builds]
