---
remove_folders: [/opt/motley/apptainer-*, "/tmp/motley-commands-[0-9]*-[0-9]*", "/tmp/motley-venvs-[0-9]*-[0-9]*"]
