# Each entry has the keys of `software.applications.NAME`. Versions are those of Debian 13.

# Molecules and materials
lammps:
  version: "20250204"
  summary: Molecular dynamics
  packages: lammps
  commands: lmp
  check:  # two atoms at the bottom of the Lennard-Jones well
    run: |
      printf '%s\n' 'region r block -5 5 -5 5 -5 5' 'create_box 1 r' 'mass 1 1' 'create_atoms 1 single 0 0 0' \
        'create_atoms 1 single $(2^(1/6)) 0 0' 'pair_style lj/cut 3' 'pair_coeff 1 1 1 1' 'thermo_modify norm no' \
        'run 0' 'print "energy $(pe:%.6f)"' | lmp
    expect: energy -1.000000
gromacs:
  version: "2025.2"
  summary: Molecular dynamics of biomolecules
  packages: gromacs
  commands: gmx, gmx_d, gmx_mpi
  check:  # two charges 0.5 nm apart: 138.935 / 0.5 kJ/mol, less the shift at a cut-off of 1 nm
    run: |
      printf '%s\n' '[defaults]' '1 2' '[atomtypes]' 'A 1 0 A 0 0' '[moleculetype]' 'M 0' '[atoms]' '1 A 1 M A 1 1' \
        '2 A 1 M A 2 -1' '[system]' s '[molecules]' 'M 1' >topol.top
      printf 's\n2\n    1M        A    1   1.000   1.000   1.000\n    1M        A    2   1.500   1.000   1.000\n4 4 4\n' >conf.gro
      echo verlet-buffer-tolerance = -1 >grompp.mdp
      gmx grompp -maxwarn 3 && gmx mdrun -nt 1 && grep -A1 'Coulomb (SR)' md.log
    expect: -2.7787
quantum-espresso:
  version: "6.7"
  summary: Electronic structure with plane waves
  packages: quantum-espresso, quantum-espresso-data
  commands: pw.x, ph.x, pp.x, bands.x, dos.x, neb.x, cp.x
  check:  # bulk silicon, in Ry
    run: |
      printf '%s\n' "&control pseudo_dir='/usr/share/espresso/pseudo' /" '&system ibrav=2 celldm(1)=10.2 nat=2 ntyp=1 ecutwfc=18 /' \
        '&electrons /' ATOMIC_SPECIES 'Si 28.086 Si.pz-vbc.UPF' 'ATOMIC_POSITIONS alat' 'Si 0 0 0' 'Si .25 .25 .25' \
        'K_POINTS automatic' '4 4 4 1 1 1' >in
      pw.x -i in | grep '^!'
    expect: -15.8445
cp2k:
  version: "2025.1"
  summary: Quantum chemistry and solid-state physics
  packages: cp2k, cp2k-data
  commands: cp2k, cp2k.psmp
  check:  # the helium atom in the local density approximation, in Hartree
    run: |
      printf '%s\n' '&GLOBAL' 'PROGRAM_NAME ATOM' '&END' '&ATOM' 'ELEMENT He' 'ELECTRON_CONFIGURATION 1s2' '&METHOD' \
        '&XC' '&XC_FUNCTIONAL' '&XALPHA' '&END' '&VWN' '&END' '&END' '&END' '&END' '&END' >in
      cp2k.psmp in | grep 'Total Energy'
    expect: -2.834
nwchem:
  version: 7.2.3
  summary: Computational chemistry
  version_of: nwchem-openmpi
  packages: nwchem-openmpi, nwchem-data
  commands: nwchem.openmpi
  environment: {NWCHEM_BASIS_LIBRARY: /usr/share/nwchem/libraries/}
  check:  # H2 at 0.74 Å, Hartree-Fock in STO-3G
    run: |
      printf '%s\n' geometry 'H 0 0 0' 'H 0 0 0.74' end basis 'H library sto-3g' end 'task scf' >in.nw
      nwchem.openmpi in.nw | grep 'Total SCF energy'
    expect: -1.11675
namd:
  summary: Molecular dynamics of large biomolecular systems
  packages: libstdc++6
  commands: namd3, psfgen
  check:  # a bond of 100 kcal/mol/Å², stretched by 0.5 Å
    run: |
      printf 'PSF\n\n 1 !NTITLE\n REMARKS\n\n 2 !NATOM\n 1 A 1 M A X 0 12 0\n 2 A 1 M B X 0 12 0\n\n 1 !NBOND\n       1       2\n' >psf
      printf '\n 0 !N%s\n\n' THETA PHI IMPHI DON ACC NB >>psf
      printf 'ATOM      %s  %s   M       1       %s   0.000   0.000  1.00  0.00      A\n' 1 A 0.000 2 B 1.500 >pdb
      printf '%s\n' BONDS 'X X 100 1' NONBONDED 'X 0 0 1' END >par
      printf '%s\n' 'structure psf' 'coordinates pdb' 'paraTypeCharmm on' 'parameters par' 'exclude 1-2' 'cutoff 9' \
        'switching off' 'temperature 0' 'outputName out' 'run 0' >in
      namd3 in | grep ^ENERGY
    expect: "25.0000"
xtb:
  version: 6.7.1
  summary: Semi-empirical tight binding
  packages: xtb
  commands: xtb
  check:  # the hydrogen atom in GFN2, in Hartree
    run: printf '1\n\nH 0 0 0\n' >h.xyz && xtb h.xyz --uhf 1 | grep 'TOTAL ENERGY'
    expect: -0.39348
mopac:
  version: 23.1.2
  summary: Semi-empirical quantum chemistry
  packages: mopac
  commands: mopac
  check:  # the hydrogen atom's heat of formation, in kcal/mol
    run: printf 'PM7 1SCF\n\n\nH 0 0 0\n' >h.mop && mopac h.mop && grep 'FINAL HEAT' h.out
    expect: "52.10"
openbabel:
  version: 3.1.1
  summary: Converts and describes molecules
  packages: openbabel
  commands: obabel, obminimize
  check: {run: "obabel -:CCO -osmi --append formula", expect: C2H6O}

# Fluids and engineering
openfoam:
  version: "1912"
  summary: Computational fluid dynamics
  packages: openfoam
  commands: blockMesh, checkMesh, snappyHexMesh, decomposePar, reconstructPar, icoFoam, simpleFoam, pimpleFoam, interFoam
  environment: {WM_PROJECT_DIR: /usr/share/openfoam}
  check:  # the mesh of a cube with sides of 2
    run: |
      mkdir system; put() { echo "FoamFile {version 2; format ascii; class dictionary; object $1;} $2" >system/$1; }
      put controlDict 'startFrom startTime; startTime 0; deltaT 1; writeInterval 1;'
      put fvSchemes 'gradSchemes {} divSchemes {} laplacianSchemes {}'; put fvSolution
      put blockMeshDict 'vertices ((0 0 0)(2 0 0)(2 2 0)(0 2 0)(0 0 2)(2 0 2)(2 2 2)(0 2 2)); blocks (hex (0 1 2 3 4 5 6 7) (3 3 3) simpleGrading (1 1 1)); boundary ();'
      blockMesh && checkMesh
    expect: Total volume = 8.
ngspice:
  version: "44.2"
  summary: Circuit simulation
  packages: ngspice
  commands: ngspice
  check:  # a divider
    run: printf '%s\n' title 'v1 a 0 12' 'r1 a b 3k' 'r2 b 0 1k' .op .end | ngspice -b
    expect: 3.000000e+00

# Sequences. The aligners must find a read where it was cut, at 11.
bwa:
  version: 0.7.18
  summary: Aligns short reads
  packages: bwa
  unpack_only: true
  commands: bwa
  check:
    run: |
      s=ACGTTGCATGCCGATAGGCTTAACGGATCCTAGCTAGGATTCAGCTGACCTGAAGTCCATGA; printf '>ref\n%s\n' $s >ref.fa
      bwa index ref.fa && { echo '>read'; echo $s | cut -c11-50; } | bwa mem ref.fa - | cut -f3,4,6 | tr '\t' ' '
    expect: ref 11 40M
bowtie2:
  version: 2.5.4
  summary: Aligns short reads
  packages: bowtie2
  commands: bowtie2, bowtie2-build, bowtie2-inspect
  check:
    run: |
      s=ACGTTGCATGCCGATAGGCTTAACGGATCCTAGCTAGGATTCAGCTGACCTGAAGTCCATGA; printf '>ref\n%s\n' $s >ref.fa
      bowtie2-build -q ref.fa ref && bowtie2 -x ref -c $(echo $s | cut -c11-50) | cut -f3,4,6 | tr '\t' ' '
    expect: ref 11 40M
minimap2:
  version: "2.27"
  summary: Aligns long reads and assemblies
  packages: minimap2
  unpack_only: true
  commands: minimap2
  check:
    run: |
      s=ACGTTGCATGCCGATAGGCTTAACGGATCCTAGCTAGGATTCAGCTGACCTGAAGTCCATGA; printf '>ref\n%s\n' $s >ref.fa
      { echo '>read'; echo $s | cut -c11-60; } | minimap2 -ax sr -k11 -w3 ref.fa - | cut -f3,4,6 | tr '\t' ' '
    expect: ref 11 50M
blast:
  version: 2.16.0
  summary: Searches sequence databases
  packages: ncbi-blast+
  commands: blastn, blastp, blastx, tblastn, tblastx, psiblast, makeblastdb, blastdbcmd
  check:
    run: |
      s=ACGTTGCATGCCGATAGGCTTAACGGATCCTAGCTAGGATTCAGCTGACCTGAAGTCCATGA; printf '>ref\n%s\n' $s >ref.fa
      makeblastdb -dbtype nucl -in ref.fa && echo $s | cut -c11-50 | blastn -db ref.fa -outfmt '10 sseqid sstart send'
    expect: ref,11,50
diamond:
  version: 2.1.11
  summary: Searches protein databases
  packages: diamond-aligner
  unpack_only: true
  commands: diamond
  check:
    run: |
      s=MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVKALPDAQFEVV; printf '>ref\n%s\n' $s >ref.fa
      { echo '>read'; echo $s | cut -c11-60; } >read.fa; diamond makedb --quiet --in ref.fa -d ref
      diamond blastp --quiet -d ref -q read.fa --outfmt 6 sseqid sstart send | tr '\t' ' '
    expect: ref 11 60
hmmer:
  version: "3.4"
  summary: Searches with profile hidden Markov models
  packages: hmmer
  unpack_only: true
  commands: hmmbuild, hmmsearch, hmmscan, hmmalign, hmmpress, phmmer, jackhmmer, nhmmer
  check:
    run: |
      s=MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVKALPDAQFEVV; printf '>ref\n%s\n' $s >ref.fa
      { echo '>read'; echo $s | cut -c11-60; } >read.fa; phmmer read.fa ref.fa | tr -s ' '
    expect: ref 11 QISFVKSHFSRQ
samtools:
  version: "1.21"
  summary: Handles SAM, BAM and CRAM files
  packages: samtools
  unpack_only: true
  commands: samtools
  check:  # two reads overlap at 4
    run: |
      { printf '@SQ\tSN:ref\tLN:9\n'; printf 'r\t0\tref\t%s\t60\t4M\t*\t0\t0\tACGT\tIIII\n' 4 1; } | samtools sort -o a.bam
      samtools depth a.bam | tr '\t' ' '
    expect: ref 4 2
bcftools:
  version: "1.21"
  summary: Calls and handles variants
  packages: bcftools
  unpack_only: true
  commands: bcftools
  check:  # three of four alleles
    run: |
      printf '%s\n' '##fileformat=VCFv4.2' '##contig=<ID=1>' '##FORMAT=<ID=GT,Number=1,Type=String,Description="">' \
        '#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b' '1 5 . A C . . . GT 0/1 1/1' | tr ' ' '\t' | bcftools view -s a,b
    expect: AC=3;AN=4
bedtools:
  version: 2.31.1
  summary: Arithmetic on genome intervals
  packages: bedtools
  unpack_only: true
  commands: bedtools
  check:
    run: printf 'c\t10\t30\n' >a; printf 'c\t20\t40\n' >b; bedtools intersect -a a -b b | tr '\t' ' '
    expect: c 20 30
picard:
  version: 3.3.0
  summary: Tools for sequencing data
  packages: picard-tools
  commands: PicardCommandLine
  check:  # the length and MD5 of ACGT
    run: printf '>ref\nACGT\n' >ref.fa; PicardCommandLine CreateSequenceDictionary -R ref.fa; tr '\t' ' ' <ref.dict
    expect: LN:4 M5:f1f8f4bf413b16ad135722aa4591043e
gatk:
  summary: Finds variants in sequencing data
  packages: default-jre-headless, python-is-python3
  commands: gatk
  check:  # the length and MD5 of ACGT
    run: printf '>ref\nACGT\n' >ref.fa; gatk CreateSequenceDictionary -R ref.fa; tr '\t' ' ' <ref.dict
    expect: LN:4 M5:f1f8f4bf413b16ad135722aa4591043e
seqtk:
  version: "1.4"
  summary: Handles FASTA and FASTQ files
  packages: seqtk
  unpack_only: true
  commands: seqtk
  check: {run: printf '>a\nAACGTG\n' | seqtk seq -r, expect: CACGTT}
jellyfish:
  version: 2.3.1
  summary: Counts k-mers
  packages: jellyfish
  unpack_only: true
  commands: jellyfish
  check:
    run: printf '>a\nACGTACGTACGT\n' >a.fa; jellyfish count -m4 -s100 -o a.jf a.fa; jellyfish dump -c a.jf
    expect: ACGT 3
mafft:
  version: "7.505"
  summary: Aligns many sequences
  packages: mafft
  commands: mafft
  check:  # the gap goes where the letters were cut
    run: printf '>a\nMKTAYIAKQRWCHFSRQLEERLG\n>b\nMKTAYIAKQRFSRQLEERLG\n' >a.fa; mafft --quiet a.fa
    expect: MKTAYIAKQR---FSRQLEERLG
muscle:
  version: 5.1.0
  summary: Aligns many sequences
  packages: muscle
  architectures: x86_64  # Debian's arm64 build fails an assertion at once
  unpack_only: true
  commands: muscle
  check:
    run: printf '>a\nMKTAYIAKQRWCHFSRQLEERLG\n>b\nMKTAYIAKQRFSRQLEERLG\n' >a.fa; muscle -align a.fa -output b; cat b
    expect: MKTAYIAKQR---FSRQLEERLG
clustalo:
  version: 1.2.4
  summary: Aligns many sequences
  packages: clustalo
  unpack_only: true
  commands: clustalo
  check:
    run: printf '>a\nMKTAYIAKQRWCHFSRQLEERLG\n>b\nMKTAYIAKQRFSRQLEERLG\n' | clustalo -i -
    expect: MKTAYIAKQR---FSRQLEERLG
fasttree:
  version: 2.1.11
  summary: Infers phylogenetic trees
  packages: fasttree
  unpack_only: true
  commands: fasttree, fasttreeMP
  check:  # Jukes and Cantor's distance for one difference in ten
    run: printf '>a\nACGTACGTAC\n>b\nACGTACGTAA\n' | fasttree -nt -makematrix
    expect: "0.1073"

# Mathematics and data
r:
  version: 4.5.0
  summary: Statistics
  version_of: r-base-core
  packages: r-base-core, r-recommended
  commands: R, Rscript
  check: {run: "Rscript -e 'cat(round(coef(lm(c(5, 8, 11) ~ c(1, 2, 3))), 6))'", expect: 2 3}
octave:
  version: 9.4.0
  summary: Numerical computing
  packages: octave
  commands: octave, octave-cli
  check: {run: "octave-cli --eval 'printf(\"%.6f\", det([2 1; 1 4]))'", expect: "7.000000"}
pari:
  version: 2.17.2
  summary: Number theory
  packages: pari-gp
  commands: gp
  check: {run: echo 'factor(2^32 + 1)' | gp -q, expect: "6700417"}
glpk:
  version: "5.0"
  summary: Linear and integer programming
  packages: glpk-utils
  unpack_only: true
  commands: glpsol
  check:
    run: printf '%s\n' max '3 x + 2 y' st 'x + y <= 4' 'x <= 3' end >a.lp; glpsol --lp a.lp -o out; cat out
    expect: = 11 (MAXimum)
netcdf:
  version: 4.9.3
  summary: Reads and writes NetCDF files
  packages: netcdf-bin
  unpack_only: true
  commands: ncdump, ncgen, nccopy
  check:
    run: |
      echo 'netcdf a {dimensions: n=2; variables: int v(n); data: v=4,2;}' | ncgen -4 -o a.nc; nccopy -d5 a.nc b.nc; ncdump b.nc
    expect: v = 4, 2 ;

# Benchmarks
hpcc:
  version: 1.5.0
  summary: HPL, STREAM and MPI's latency and bandwidth
  packages: hpcc, libopenblas0-serial, ibverbs-providers
  commands: hpcc
  check:  # its own checks of a small problem, HPL's residual among them
    run: |
      printf '%s\n' - - - 8 1 64 1 32 0 1 1 1 16 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0 >hpccinf.txt
      hpcc && grep Success= hpccoutf.txt
    expect: Success=1

# The portal's web applications
jupyterlab:
  version: 4.7.0
  summary: Notebooks in the browser
  packages: python3, libstdc++6, bash
  unpack_only: true
  pip: [jupyterlab==4.7.0, notebook]
  commands: jupyter-lab, jupyter-notebook
  # What a user has installed for the node's own Python must not replace its packages.
  environment: {PYTHONNOUSERSITE: "1"}
  check:
    run: |
      python3 -c 'import ipykernel, notebook, jupyterlab.commands as lab, os; print(*os.listdir(lab.get_app_dir()))'
    expect: static
code-server:
  version: 4.114.0
  summary: An editor like Visual Studio Code, in the browser
  architectures: x86_64  # conda-forge has no other build
  packages: bash, ca-certificates, git
  conda: code-server==4.114.0
  commands: code-server
  check: {run: HOME=$PWD code-server --version, expect: 4.114.0}

# Ready environments. With the compiler and Python's headers, pip can build what has no wheel.
data:
  version: "2.2"
  version_of: python3-numpy
  summary: Python with NumPy, SciPy, pandas, Matplotlib and scikit-learn
  packages: >-
    python-is-python3, python3-dev, g++, make, libopenblas0,
    python3-numpy, python3-scipy, python3-pandas, python3-matplotlib, python3-sklearn, python3-ipykernel
  commands: python, python3
  check:
    run: |
      python -c 'import matplotlib.pyplot as plot, pandas, sklearn.linear_model as m
      table = pandas.DataFrame({"x": [1, 2, 3], "y": [5, 8, 11]})
      table.plot(); plot.savefig("line.png")
      print("slope %.6f" % m.LinearRegression().fit(table[["x"]], table.y).coef_[0])'
    expect: slope 3.000000
# The last release whose wheels are for CUDA 12, which Debian 13's driver and a V100 need.
# PyPI has one build for each architecture: CUDA's for x86_64, which also runs on CPUs, and a CPU build for ARM.
pytorch:
  version: 2.10.0
  version_of: torch
  summary: Python with PyTorch, torchvision, pandas and Matplotlib
  packages: python-is-python3, python3-dev, g++, make
  pip: [torch==2.10.0, torchvision, numpy<2.6, pandas, matplotlib, ipykernel]
  commands: python, python3, torchrun
  check:
    run: |
      python -c 'import matplotlib.pyplot as plot, pandas, torch, torchvision
      x = torch.tensor(pandas.Series([2.]).to_numpy(copy=True), requires_grad=True); (x**3).backward()
      plot.plot(x.grad); plot.savefig("line.png")
      kept = torchvision.ops.nms(torch.tensor([[0., 0, 2, 2], [0, 0, 2, 2]]), torch.tensor([.1, .9]), .5)
      print("slope", x.grad.item(), "box", kept.item())'
    expect: slope 12.0 box 1
  cuda:
    check:  # cuBLAS and cuDNN
      run: |
        python -c 'import torch; x = torch.ones(1, 1, 4, 4, device="cuda")
        y = torch.nn.functional.conv2d(x @ x, x); print("sum", y.item(), "on", y.device.type)'
      expect: sum 64.0 on cuda
tensorflow:
  version: 2.22.0
  version_of: tensorflow, tensorflow-cpu
  summary: Python with TensorFlow, pandas and Matplotlib
  packages: python-is-python3, python3-dev, g++, make
  pip:  # TensorFlow 2.22 needs a function that NumPy 2.6 lacks, and does not say so.
    - tensorflow-cpu==2.22.0; platform_machine == 'x86_64'
    - tensorflow==2.22.0; platform_machine != 'x86_64'
    - numpy<2.6
    - pandas
    - matplotlib
    - ipykernel
  commands: python, python3
  check:
    run: |
      python -c 'import matplotlib.pyplot as plot, pandas, tensorflow as tf; x = tf.Variable(pandas.Series([2.]).to_numpy())
      with tf.GradientTape() as tape: y = x**3
      plot.plot(y); plot.savefig("line.png")
      print("slope", float(tape.gradient(y, x)[0]))'
    expect: slope 12.0
  cuda:
    pip: ["tensorflow[and-cuda]==2.22.0", numpy<2.6, pandas, matplotlib, ipykernel]
    check:  # cuBLAS and cuDNN
      run: |
        python -c 'import tensorflow as tf; x = tf.ones([4, 4])
        y = tf.nn.conv2d(tf.reshape(x @ x, [1, 4, 4, 1]), tf.ones([4, 4, 1, 1]), 1, "VALID")
        print("sum", float(tf.squeeze(y)), "on", y.device.split(":")[-2])'
      expect: sum 64.0 on GPU
