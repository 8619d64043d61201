---
web_app_by_os:
  # The package of `script`.
  debian: {packages: [bsdutils]}
  el: {packages: [util-linux]}
web_app_system: "{{ web_app_by_os | motley.hpc.for_os(web_app_os) }}"
web_app_home: /usr/local/lib/motley-app

web_app_state:
  packages: ["{{ web_app_system.packages }}"]
  files:
    - "{{ 'motley_portal.on_node' | motley.hpc.package_files(web_app_home ~ '/on_node') }}"
    - {path: "{{ web_app_home }}/jupyter/{item}", source: "{item}", each: [server.py, kernel.py]}
    - {path: "/usr/local/bin/{item}", source: "{item}", mode: "0755", each: [motley-app, motley-terminal]}
