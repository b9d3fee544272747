# SPDX-License-Identifier: GPL-2.0-only OR MIT
final: prev: {
  tbv = final.callPackage ./tbv.nix { };
  usb4-rdma-provider = final.callPackage ./provider.nix { };

  kernelPackagesExtensions = prev.kernelPackagesExtensions ++ [
    (kernelPackages: _: { thunderbolt-ibverbs = kernelPackages.callPackage ./module.nix { }; })
  ];
}
