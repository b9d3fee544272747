# SPDX-License-Identifier: GPL-2.0-only OR MIT
{
  lib,
  stdenv,
  pkg-config,
  scdoc,
  json_c,
  libmnl,
  rdma-core,
}:
stdenv.mkDerivation {
  pname = "tbv";
  version = lib.fileContents ../../VERSION;
  src = lib.cleanSource ../..;

  nativeBuildInputs = [
    pkg-config
    scdoc
  ];
  buildInputs = [
    json_c
    libmnl
    rdma-core
  ];

  enableParallelBuilding = true;
  makeFlags = [
    "PREFIX=${placeholder "out"}"
    "UDEVDIR=${placeholder "out"}/lib/udev/rules.d"
  ];
  buildFlags = [ "tbv" ];
  installTargets = [ "install-tbv" ];

  meta = {
    description = "Sets up, checks and measures an RDMA cluster";
    license = [
      lib.licenses.gpl2Only
      lib.licenses.mit
    ];
    platforms = lib.platforms.linux;
    mainProgram = "tbv";
  };
}
