---
discards: [/opt/motley/apptainer-*]
