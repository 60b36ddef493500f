# Systems that nothing can be installed on in the usual way, and what to do instead.
# The ID `ostree` stands for any system that is booted from an ostree image.
- ids: [nixos]
  instead: set services.salt.minion.enable in your NixOS configuration
- ids: [ostree, rhcos]
  instead: add salt-minion to the system's image, or layer it with `rpm-ostree install`
- ids: [suse-microos, sle-micro, sl-micro, opensuse-microos, opensuse-leap-micro, opensuse-aeon, aeon]
  instead: run `transactional-update pkg install salt-minion`, and reboot
- ids: [flatcar, coreos, cos, bottlerocket, rancheros, talos, ubuntu-core, steamos]
  instead: run the minion in a container, or manage the host with salt-ssh
