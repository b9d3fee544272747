/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What NCCL's and RCCL's messages say about each host, in constant memory. */
#ifndef TBV_CMD_LOG_NCCL_H
#define TBV_CMD_LOG_NCCL_H

#include "cmd/log/table.h"

/* Hosts beyond this many share one entry. */
#define MAX_HOSTS 4096
#define HOST_SLOTS (2 * MAX_HOSTS)
#define COMPLETION_STATUSES 32

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_UNPROVEN,
	VERDICT_RDMA,
	VERDICT_TCP,
	VERDICT_MIXED,
	VERDICT_FAILED
};
enum transport {
	OVER_VERBS,
	OVER_SOCKET,
	OVER_PLUGIN,
	TRANSPORTS
};

struct sign {
	const char *id;
	const char *text;
	enum {
		SIGN_REMARK,
		SIGN_NO_VERBS,
		SIGN_FATAL
	} weight;
	const char *meaning;
};

extern const struct sign signs[];

struct log_host {
	char name[65];
	char devices[96];
	char plugin[48];
	long long channels[TRANSPORTS];
	long long gpudirect_channels;
	long long local_channels;
	bool chose[TRANSPORTS];
	bool lists_sockets;
	/* A bit for each entry of signs[], and for each failed completion's status. */
	uint32_t signs;
	uint32_t statuses;
	char last_warning[160];
};

struct nccl_log {
	struct log_host host[MAX_HOSTS + 1];
	size_t host_count;
	/* An index into host[], plus one, by the hash of the name. */
	uint16_t slot[HOST_SLOTS];

	char version[48];
	long long messages;
	long nodes;
	long link_mbps;
	struct table table;
};

/* Has the form of a line reader's callback; @context is the log. */
void nccl_take_line(void *context, char *line);
bool lacks_verbs(const struct log_host *host);
enum verdict host_verdict(const struct nccl_log *log,
			  const struct log_host *host);
enum verdict log_verdict(const struct nccl_log *log);
/* NULL for a status that tbv does not know. */
const char *completion_meaning(int status);

#endif
