name: Arch, Manjaro
family: arch
ids: [arch, archarm, manjaro, cachyos]
package_managers: [pacman]
fallback: true
stable: tarball
python: [python, gcc]
tested: real pacman, on Debian 13; the keyring by plan alone
