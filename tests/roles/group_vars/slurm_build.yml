---
# So that every run compiles, and the stand-in stays out of the real cache.
slurm_build_cache: "{{ inventory_dir }}/cache"
