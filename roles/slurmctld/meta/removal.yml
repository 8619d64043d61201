---
in_use: controller_in_use
