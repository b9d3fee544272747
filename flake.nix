# SPDX-License-Identifier: GPL-2.0-only OR MIT
{
  description = "RDMA over USB4 and Thunderbolt cables";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      forEachSystem =
        outputsOf:
        nixpkgs.lib.genAttrs [ "x86_64-linux" "aarch64-linux" ] (
          system: outputsOf (nixpkgs.legacyPackages.${system}.extend self.overlays.default)
        );
    in
    {
      overlays.default = import ./packaging/nix/overlay.nix;
      nixosModules.default = ./packaging/nix/nixos.nix;

      packages = forEachSystem (pkgs: {
        default = pkgs.tbv;
        inherit (pkgs) tbv usb4-rdma-provider;
        inherit (pkgs.linuxPackages) thunderbolt-ibverbs;
      });

      checks = self.packages;

      devShells = forEachSystem (pkgs: {
        default = pkgs.mkShell {
          inputsFrom = [
            pkgs.tbv
            pkgs.linuxPackages.thunderbolt-ibverbs
          ];
          hardeningDisable = [ "pic" ];
          KDIR = pkgs.linuxPackages.thunderbolt-ibverbs.headers;
        };
      });
    };
}
