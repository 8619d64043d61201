---
in_use: lnet_in_use
