/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The TCP connection over which the two sides swap addresses and keep in step.
 * Whoever finds it closed ends with EXIT_PEER_LEFT.
 */
#ifndef PEER_H
#define PEER_H

#include <stdbool.h>
#include <stddef.h>

/* The side that connects. In most tests it posts the requests. */
extern bool is_client;
extern int peer_socket;

/* Takes the side that the options name; --loopback forks the server. */
void peer_choose_side(void);
/* Makes a new connection and selects it. */
void peer_meet(void);
/* Waits for the server that --loopback forked. Returns its exit status. */
int peer_reap(void);

void peer_swap(const void *mine, void *theirs, size_t length);
/* Returns once the other side has called it too. */
void peer_sync(void);

#endif
