---
remove_folders: [/opt/motley/apptainer-*]
