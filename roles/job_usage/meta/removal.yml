---
# A job that is between two steps does not make the removal wait, and will have no epilog of this role.
undo_last: remove_usage_pins
remove_folders: [/run/motley/usage, /var/lib/motley-usage-recorder]
