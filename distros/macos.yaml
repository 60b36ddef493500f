name: macOS
family: macos
ids: [macos]
init: launchd
stable: installer
installer: macos
vendor_packages:
  base: com.saltstack.salt
  parts: {}
archives:
  aarch64: macos-arm64.tar.xz
  x86_64: macos-x86_64.tar.xz
minion_only: true
commands_dir: /usr/local/sbin
own_name: /usr/local/sbin/minion-bootstrap
onedir: /opt/salt
service_name: com.saltstack.salt.{}
add_user: []
remove_user: []
tested: by plan alone; not run on a real host
