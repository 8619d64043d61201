---
# A client cannot unmount cleanly once its server has stopped.
stage: last
