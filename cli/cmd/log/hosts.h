/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The processes that write to a log, and the hosts that they turn out to be on. */
#ifndef TBV_CMD_LOG_HOSTS_H
#define TBV_CMD_LOG_HOSTS_H

#include "cmd/log/signs.h"

/* Processes beyond this many share one entry. */
#define MAX_WRITERS 8192
#define WRITER_SLOTS (2 * MAX_WRITERS)

enum transport {
	OVER_VERBS,
	OVER_SOCKET,
	OVER_PLUGIN,
	TRANSPORTS
};

/* Containers on different hosts often share a name, and even a process ID. */
struct writer {
	char name[65];
	/* Of the host, as Ray's prefix has it; "-" for the driver's host. */
	char origin[47];
	uint32_t pid;
	uint32_t file;
};

/* A process, until merge_hosts() has made it a host. */
struct log_host {
	struct writer writer;
	/* As NCCL tells it. */
	char address[47];
	char devices[96];
	char plugin[48];
	long long channels[TRANSPORTS];
	long long gpudirect_channels;
	long long local_channels;
	bool chose[TRANSPORTS];
	bool lists_sockets;
	struct symptoms symptoms;
};

struct log_hosts {
	struct log_host host[MAX_WRITERS + 1];
	size_t count;
	/* Indexes into host[], plus one, by the hash of the writer or of its name. */
	uint16_t by_writer[WRITER_SLOTS];
	uint16_t by_name[WRITER_SLOTS];
};

/* @writer must be zero beyond its strings. */
struct log_host *find_writer(struct log_hosts *hosts,
			     const struct writer *writer);
bool knows_name(struct log_hosts *hosts, const char *name);
/* Gives the entry that goes on, which is a new one if the address is. */
struct log_host *set_address(struct log_hosts *hosts, struct log_host *host,
			     const char *address);
/* Call once, after the last line. */
void merge_hosts(struct log_hosts *hosts);

#endif
