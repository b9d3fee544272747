/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Opening the firewall for tbv0. */
#ifndef TBV_SETUP_FIREWALL_H
#define TBV_SETUP_FIREWALL_H

#include <stdbool.h>

/* Without @trust, it only says so if the peers are blocked. */
void open_firewall(bool trust, bool persist, bool zone_is_in_profile);

#endif
