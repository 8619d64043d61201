---
argument_specs:
  main:
    short_description: Prepares the local disk that holds each job's own /tmp
    description:
      - It formats a disk only if that is blank. One with a file system, partitions or other data is refused.
      - In a site, the nodes that have `scratch` get it, and the role `mounts` then mounts the disk.
    options:
      scratch_disk:
        description: The disk or partition. Empty to format none.
      scratch_label:
        description: The label of its file system. If the host has one with this label, nothing is formatted.
      scratch_folder:
        description: A folder to make, on a file system that you mount yourself. Empty for none.
    examples: |
      - name: Jobs' files go on a file system that the site mounts
        hosts: all
        become: true
        vars:
          scratch_folder: /local/motley-jobs
        roles:
          - motley.hpc.scratch
