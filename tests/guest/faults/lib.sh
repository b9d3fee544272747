# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Cables, controllers and peers that misbehave.

keep_only_rxe
