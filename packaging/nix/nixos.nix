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
  parameters = cfg.parameters // lib.optionalAttrs cfg.trust { members_only = 1; };
  words = lib.mapAttrsToList (name: value: "${name}=${text value}") parameters;
  tbv = pkgs.callPackage ./tbv.nix { };
in
{
  options.hardware.thunderbolt-ibverbs = {
    enable = lib.mkEnableOption "RDMA over USB4 and Thunderbolt cables";

    trust = lib.mkOption {
      type = lib.types.bool;
      default = false;
      description = ''
        Admit only members, and open the firewall to them. Run `tbv up --trust` once to
        admit the hosts on the cables, or `tbv trust NAME` for each.
      '';
    };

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
      tbv
      pkgs.rdma-core
    ];
    services.udev.packages = [ tbv ];
    networking.firewall.trustedInterfaces = lib.optional cfg.trust "tbv0";
  };
}
