---
in_use: controller_in_use
always_stops: true
