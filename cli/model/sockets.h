/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The sockets of all programs on this host. */
#ifndef TBV_MODEL_SOCKETS_H
#define TBV_MODEL_SOCKETS_H

#include "model/network.h"

/* Each gives 1 or 0, or -1 and errno if the kernel does not tell. */

/* Whether a connection, TCP or UDP, has @address as its local end. */
int address_has_connection(const struct address *address);
int port_is_listening(int port);

#endif
