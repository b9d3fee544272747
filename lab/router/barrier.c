// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Named barriers. A host's nth arrival at a name waits for every other host's
 * nth, so names can be used again, and counts outlast a guest's reboot.
 */
#include "router.h"

#include <stdlib.h>
#include <string.h>

struct barrier {
	struct barrier *next;
	unsigned int arrivals[MAX_HOSTS];
	char name[];
};

struct waiter {
	struct waiter *next;
	struct conn *conn;
	/* Without a barrier, it waits until no script runs any more. */
	const struct barrier *barrier;
	unsigned int round;
	char id[];
};

static struct barrier *barriers;
static struct waiter *waiters;

static struct barrier *find_barrier(const char *name)
{
	struct barrier *barrier;

	for (barrier = barriers; barrier; barrier = barrier->next)
		if (!strcmp(barrier->name, name))
			return barrier;
	barrier = zalloc(sizeof(*barrier) + strlen(name) + 1);
	memcpy(barrier->name, name, strlen(name) + 1);
	barrier->next = barriers;
	barriers = barrier;
	return barrier;
}

static void add_waiter(struct conn *conn, const char *id,
		       const struct barrier *barrier, unsigned int round)
{
	struct waiter *waiter = zalloc(sizeof(*waiter) + strlen(id) + 1);

	waiter->conn = conn;
	waiter->barrier = barrier;
	waiter->round = round;
	memcpy(waiter->id, id, strlen(id) + 1);
	waiter->next = waiters;
	waiters = waiter;
	barrier_update();
}

void barrier_wait(struct conn *conn, const char *id, const char *name)
{
	struct barrier *barrier = find_barrier(name);
	const struct host *host = conn->owner;

	add_waiter(conn, id, barrier, ++barrier->arrivals[host->number - 1]);
}

void barrier_wait_for_all_done(struct conn *conn, const char *id)
{
	add_waiter(conn, id, NULL, 0);
}

/* Returns whether the waiter got its answer. */
static bool try_release(const struct waiter *waiter)
{
	const struct barrier *barrier = waiter->barrier;
	bool complete = true;

	for (unsigned int i = 0; i < lab.host_count; i++) {
		const struct host *host = &lab.hosts[i];
		bool gone = host->state == HOST_FINISHED ||
			    host->state == HOST_DEAD;
		char text[256];

		if (barrier ? barrier->arrivals[i] >= waiter->round : gone)
			continue;
		complete = false;
		if (barrier && gone) {
			snprintf(text, sizeof(text),
				 "host %u %s before it reached '%.160s'\n",
				 host->number,
				 host->state == HOST_DEAD ? "died" : "ended",
				 barrier->name);
			command_reply(waiter->conn, waiter->id, false, text);
			return true;
		}
	}
	if (complete)
		command_reply(waiter->conn, waiter->id, true, "");
	return complete;
}

/* Drops the waiters of @conn, or without one, those that can be answered. */
static void sweep(const struct conn *conn)
{
	for (struct waiter **link = &waiters; *link;) {
		struct waiter *waiter = *link;

		if (conn ? waiter->conn == conn : try_release(waiter)) {
			*link = waiter->next;
			free(waiter);
		} else {
			link = &waiter->next;
		}
	}
}

void barrier_forget(const struct conn *conn)
{
	sweep(conn);
}

void barrier_update(void)
{
	sweep(NULL);
}
