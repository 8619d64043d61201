---
in_use: controller_in_use
stop_preexisting: true
