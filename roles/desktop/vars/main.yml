---
desktop_by_os:
  debian:
    packages: [tigervnc-standalone-server, xauth, openbox, fonts-dejavu-core, socat]
    server: Xtigervnc
  el:
    packages: [tigervnc-server-minimal, xorg-x11-xauth, openbox, dejavu-sans-fonts, socat]
    server: Xvnc
  openeuler:
    packages: [tigervnc-server-minimal, xorg-x11-xauth, openbox, dejavu-fonts, socat]
desktop_system: "{{ desktop_by_os | motley.hpc.for_os(desktop_os) }}"
desktop_home: /usr/local/lib/motley-desktop

desktop_state:
  packages: ["{{ desktop_system.packages }}", "{{ desktop_packages }}"]
  files:
    - {path: /usr/local/bin/motley-desktop, template: motley-desktop.j2, mode: "0755"}
    - {path: "{{ desktop_home }}/openbox.xml", source: openbox.xml}
    - {path: "{{ desktop_home }}/keep_shown.py", source: keep_shown.py}
    # xterm has no key for copying.
    - {path: "{{ desktop_home }}/resources", content: "*VT100.selectToClipboard: true\n"}
