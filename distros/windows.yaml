name: Windows
family: windows
ids: [windows]
init: scm
stable: installer
installer: windows
vendor_packages:
  base: salt-minion
  parts: {}
archives:
  # It runs in Windows' emulator.
  aarch64: windows-amd64.zip
  x86_64: windows-amd64.zip
minion_only: true
fixed_places: true
locks_programs: true
private_folders: true
program_ending: .exe
# Before 3006, Salt had its Python in bin.
onedir_python: [Scripts/python.exe, bin/python.exe]
# A real host is asked for these. With forward slashes, another system can take them apart too.
root_dir: C:/ProgramData/Salt Project/Salt
config_dir: C:/ProgramData/Salt Project/Salt/conf
commands_dir: C:/Program Files/Salt Project/Salt
onedir: C:/Program Files/Salt Project/Salt
own_dir: C:/ProgramData/minion-bootstrap
# This folder is on every PATH, that of a running service too.
own_copy: C:/Windows/minion-bootstrap.exe
add_user: []
remove_user: []
tested: >-
  under Wine, with Salt's installer script and a real master; its plug-ins, the VC runtime, ssm.exe and WMI are stand-ins.
  ACLs and PowerShell 5.1 not run on a real host
