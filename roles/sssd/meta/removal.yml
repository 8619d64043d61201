---
# useradd refuses a name that the directory still has.
stage: first
undo: leave_directory
