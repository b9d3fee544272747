# SPDX-License-Identifier: GPL-2.0-only OR MIT
{
  config,
  lib,
  pkgs,
  ...
}:
let
  cfg = config.hardware.thunderbolt-ibverbs;
  text = value: if lib.isBool value then lib.boolToString value else toString value;
  words = lib.mapAttrsToList (name: value: "${name}=${text value}") cfg.parameters;
in
{
  options.hardware.thunderbolt-ibverbs = {
    enable = lib.mkEnableOption "RDMA over USB4 and Thunderbolt cables";

    parameters = lib.mkOption {
      type = with lib.types; attrsOf (oneOf [ bool int singleLineStr ]);
      default = { };
      example = {
        tbnet = "allow";
      };
      description = "Parameters of the kernel module, which needs none.";
    };
  };

  config = lib.mkIf cfg.enable {
    boot.extraModulePackages = [ (config.boot.kernelPackages.callPackage ./module.nix { }) ];
    boot.kernelModules = [
      "thunderbolt_ibverbs"
      "rdma_ucm"
    ];
    boot.extraModprobeConfig =
      builtins.readFile ../modprobe.conf
      + lib.optionalString (words != [ ]) ''
        options thunderbolt_ibverbs ${toString words}
      '';
    environment.systemPackages = [
      (pkgs.callPackage ./tbv.nix { })
      pkgs.rdma-core
    ];
  };
}
