/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What firewalld, ufw or plain nftables do with traffic from an interface. */
#ifndef TBV_MODEL_FIREWALL_H
#define TBV_MODEL_FIREWALL_H

#include "util/text.h"

enum firewall_kind {
	FIREWALL_NONE,
	FIREWALL_FIREWALLD,
	FIREWALL_UFW,
	FIREWALL_NFTABLES
};
enum admission {
	ADMITS_UNKNOWN,
	ADMITS_ALL,
	ADMITS_NOT
};

struct firewall {
	enum firewall_kind kind;
	enum admission admits;
	/* firewalld's zone for the interface; NULL for the default one. */
	const char *zone;
	const char *description;
};

struct firewall read_firewall(const char *interface);

#endif
