---
remove_folders: [/opt/motley/apptainer-*, /tmp/motley-commands-*, /tmp/motley-venvs-*]
