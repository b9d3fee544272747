/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The lab's stand-in Mac, as the other side of a test. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include "../lib/endpoint.h"

#define MAC_QPN 0x900
#define MAX_MESSAGE 16773120
#define FRAME 4096

/* Runs a labctl command of the router's, and returns its output. */
const char *router(const char *format, ...) PRINTF_LIKE(1);
/* The cable is the last, and the Mac the last host. */
unsigned int mac_cable(void);

union ibv_gid mac_gid(void);
/* Gives the Mac a new QP that is connected to @qp. */
void mac_connect(const struct ibv_qp *qp);
long long mac_count(const char *key);
/* Waits until its program has sent or received this many messages. */
void mac_await(const char *key, long long count);

/* The bytes of the nth message in either direction. */
void message_fill(void *data, size_t length, unsigned int nth);
void message_check(const void *data, size_t length, unsigned int nth);

/* A UC endpoint in RTS, and its partner on the Mac. */
struct endpoint *mac_endpoint(struct endpoint_config config);

void replay_jaccl(void);

#endif
