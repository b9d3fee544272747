# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# FRR's own parser reads what tbv plan prints. It needs the cluster image.

frr_accepts() {
	local nodes switch

	for nodes in 8 17 200; do
		for switch in $(tbv plan --json --nodes "$nodes" | jq -r '.frr | keys[]'); do
			tbv plan --nodes "$nodes" --frr "$switch" >/tmp/frr.conf
			expect grep -q 'interface peer-group' /tmp/frr.conf
			gives 0 vtysh --dryrun --inputfile /tmp/frr.conf
		done
	done
	sed -i 's/remote-as external/remote-as outside/' /tmp/frr.conf
	gives 2 vtysh --dryrun --inputfile /tmp/frr.conf
}

check cli.plan.frr frr_accepts
