# What `lab.up --full` adds to `software`.
applications: [bwa, jupyterlab, lammps, hpcc]
environments: [mpi, openmp, pytorch, tensorflow, data]
oneapi: {accept_licence: true}
