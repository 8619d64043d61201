---
stop_preexisting: true
