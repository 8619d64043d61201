# A stand-in for SchedMD's archive, with one small program and Debian's packaging.
mkdir -p slurm-25.05.3/debian
cd slurm-25.05.3
echo '  Version: 25.05.3' >META
printf '#include <stdio.h>\nint main(void) { puts("slurm 25.05.3"); }\n' >sinfo.c
cat >debian/changelog <<'END'
slurm-smd (25.05.3-1) unstable; urgency=medium

  * A stand-in.

 -- Motley <root@localhost>  Mon, 01 Sep 2025 00:00:00 +0000
END
cat >debian/control <<'END'
Source: slurm-smd
Maintainer: Motley <root@localhost>
Build-Depends: libmunge-dev

Package: slurm-smd-client
Architecture: any
Description: a stand-in
END
install /dev/stdin debian/rules <<'END'
#!/usr/bin/make -f
clean build:
binary:
	mkdir -p debian/tmp/DEBIAN debian/tmp/usr/bin
	cc -include munge.h -o debian/tmp/usr/bin/sinfo sinfo.c
	dpkg-gencontrol
	dpkg-deb --build debian/tmp ..
END
cd ..
python3 -m tarfile --create slurm-25.05.3.tar.bz2 slurm-25.05.3
sha256sum slurm-25.05.3.tar.bz2 | cut -d' ' -f1 >slurm.sha256
