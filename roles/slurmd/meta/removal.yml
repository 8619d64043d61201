---
# It would drain the node.
skip_exec_stop: [motley-mount-guard]
stop_preexisting: true
