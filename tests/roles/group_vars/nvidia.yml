---
nvidia_mig_minors: /run/standin-mig-minors  # written by the stand-in nvidia-smi
