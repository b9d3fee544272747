/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* This host's secret key. */
#ifndef TBV_SETUP_IDENTITY_H
#define TBV_SETUP_IDENTITY_H

#define IDENTITY_FILE "/etc/tbv/identity"

/*
 * Puts it into this process's keyring for the module to take, and makes it first
 * if there is none. Gives the reason for failing, or NULL.
 */
const char *offer_identity(void);

#endif
