# SPDX-License-Identifier: GPL-2.0-only OR MIT
{
  lib,
  stdenv,
  srcOnly,
  cmake,
  pkg-config,
  python3,
  rdma-core,
}:
stdenv.mkDerivation {
  pname = "usb4-rdma-provider";
  version = lib.fileContents ../../VERSION;
  src = lib.cleanSource ../..;

  nativeBuildInputs = [
    cmake
    pkg-config
    python3
  ];
  buildInputs = [ rdma-core ];

  # CMake only gathers rdma-core's private headers.
  dontUseCmakeConfigure = true;
  makeFlags = [
    "RDMA_CORE=${srcOnly rdma-core}"
    "DESTDIR=${placeholder "out"}"
    "LIBDIR=/lib"
  ];
  buildFlags = [ "provider" ];
  installTargets = [ "install-provider" ];

  meta = {
    description = "Optional verbs provider for RDMA over USB4 and Thunderbolt cables";
    license = [
      lib.licenses.gpl2Only
      lib.licenses.mit
    ];
    platforms = lib.platforms.linux;
  };
}
