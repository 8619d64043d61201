---
always_stops: true
