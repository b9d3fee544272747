# SPDX-License-Identifier: GPL-2.0-only OR MIT
{
  lib,
  stdenv,
  kernel,
  kernelModuleMakeFlags,
}:
let
  headers = "${kernel.dev}/lib/modules/${kernel.modDirVersion}/build";
in
stdenv.mkDerivation {
  pname = "thunderbolt-ibverbs";
  version = "${lib.fileContents ../../VERSION}-${kernel.version}";
  src = lib.cleanSource ../..;

  nativeBuildInputs = kernel.moduleBuildDependencies;
  hardeningDisable = [ "pic" ];

  makeFlags = kernelModuleMakeFlags ++ [
    "KVER=${kernel.modDirVersion}"
    "KDIR=${headers}"
  ];
  buildFlags = [ "modules" ];
  installFlags = [ "DESTDIR=${placeholder "out"}" ];
  installTargets = [ "modules_install" ];

  passthru = { inherit headers; };

  meta = {
    description = "Kernel module for RDMA over USB4 and Thunderbolt cables";
    license = lib.licenses.gpl2Only;
    platforms = lib.platforms.linux;
    broken = lib.versionOlder kernel.version "6.1";
  };
}
