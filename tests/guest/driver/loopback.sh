# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Both ends on one host. The hosts share the work.

if is_server; then
	patterns=(bytes.{send_imm,write,read} 'rc.*' 'keys.remote*')
else
	patterns=(uc.write_bytes 'ud.*' 'multicast.*' 'srq.*' 'atomics.*' 'device.*'
		windows.type_1 'states.*' nccl_replay.transfers)
fi
check loopback.traffic expect verbs-traffic --loopback --operations 200
loopback_tests "${patterns[@]}"
