// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Recognises NCCL's and RCCL's messages, and gives each host a verdict. */
#include "cmd/log/nccl.h"

#include <ctype.h>
#include <infiniband/verbs.h>

#define NO_DEVICE_SIGN 0
#define MARKER_LENGTH (sizeof("NCCL INFO ") - 1)
#define COPY(field, text, length) \
	snprintf(field, sizeof(field), "%.*s", (int)(length), text)

const struct sign signs[] = {
	[NO_DEVICE_SIGN] = { "no-device", "NET/IB : No device found",
			     SIGN_NO_VERBS,
			     "NCCL found no RDMA device: no provider, no /dev/infiniband, no active port, or NCCL_IB_HCA matches nothing" },
	{ "no-libibverbs", "Failed to open libibverbs", SIGN_NO_VERBS,
	  "libibverbs is missing; install it and its providers where the job runs" },
	{ "disabled", "NCCL_IB_DISABLE set by environment to 1", SIGN_NO_VERBS,
	  "NCCL_IB_DISABLE=1 turns RDMA off" },
	{ "no-network", "network IB not found", SIGN_FATAL,
	  "NCCL_NET=IB forbids TCP, and there is no usable RDMA device" },
	{ "no-plugin", "Failed to initialize any NET plugin", SIGN_FATAL,
	  "no network that NCCL_NET allows is usable" },
	{ "reg-mr", "Call to ibv_reg_mr", SIGN_FATAL,
	  "registering memory failed; usually the memlock limit is too low" },
	{ "reg-dmabuf", "Call to ibv_reg_dmabuf_mr", SIGN_FATAL,
	  "registering GPU memory failed; try NCCL_DMABUF_ENABLE=0 and NCCL_NET_GDR_LEVEL=0" },
	{ "modify-qp", "Call to ibv_modify_qp", SIGN_FATAL,
	  "connecting a QP failed; usually the GID index is wrong or there is no route" },
	{ "create-queue", "Call to ibv_create_", SIGN_FATAL,
	  "creating a queue failed; usually the memlock limit is too low" },
	{ "socket-threads", "sockets per thread", SIGN_REMARK,
	  "NCCL tuned its TCP transport, a strong hint that data goes over TCP" },
	{ "connect", "operation=Connect", SIGN_REMARK,
	  "setting up a connection failed; look at the firewall and NCCL_SOCKET_IFNAME" },
	{ "closed", "Connection closed by remote peer", SIGN_REMARK,
	  "another rank closed its connection; the cause is in that rank's log" },
	{ "iommu", "Missing \"iommu=pt\"", SIGN_REMARK,
	  "RCCL asks for iommu=pt on the kernel's command line" },
	{ "numa-balancing", "NUMA auto balancing enabled", SIGN_REMARK,
	  "RCCL asks for sysctl kernel.numa_balancing=0" },
	{},
};

const char *completion_meaning(int status)
{
	switch (status) {
	case IBV_WC_LOC_LEN_ERR:
		return "a message was longer than its receive buffer";
	case IBV_WC_LOC_PROT_ERR:
		return "local protection error: the device cannot reach a buffer, often one on the GPU; try NCCL_NET_GDR_LEVEL=0";
	case IBV_WC_WR_FLUSH_ERR:
		return "a request was flushed, which only follows an earlier error";
	case IBV_WC_REM_INV_REQ_ERR:
		return "the peer refused a request; compare the MTUs and NCCL versions";
	case IBV_WC_REM_ACCESS_ERR:
		return "remote access error: the peer no longer has that buffer, often because it died";
	case IBV_WC_REM_OP_ERR:
		return "the peer could not carry a request out; see its log";
	case IBV_WC_RETRY_EXC_ERR:
		return "retries exhausted: the peer is unreachable over RDMA; check the cable, GID index, MTU and PFC";
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return "the receiver was not ready for too long; it is stuck or dead";
	}
	return NULL;
}

/* What follows @wanted in @text, or NULL. */
static const char *after(const char *text, const char *wanted)
{
	const char *found = strstr(text, wanted);

	return found ? found + strlen(wanted) : NULL;
}

static char *find_marker(char *text)
{
	for (; (text = strstr(text, "NCCL ")); text++)
		if (starts_with(text, "NCCL INFO ") ||
		    starts_with(text, "NCCL WARN "))
			return text;
	return NULL;
}

static char *skip_back(const char *start, char *at, const char *characters,
		       bool letters_too)
{
	while (at > start &&
	       (strchr(characters, at[-1]) || isdigit((unsigned char)at[-1]) ||
		(letters_too && isalpha((unsigned char)at[-1]))))
		at--;
	return at;
}

/* Steps back over "[GPU] " and the "FILE:LINE " of a warning; NULL if absent. */
static char *skip_gpu(const char *start, char *marker)
{
	char *at = marker;

	for (int word = 0; word < 4; word++) {
		char *end;

		while (at > start && at[-1] == ' ')
			at--;
		end = at;
		while (at > start && at[-1] != ' ')
			at--;
		if (end - at > 2 && *at == '[' && end[-1] == ']' &&
		    skip_back(at, end - 1, "-", false) == at + 1)
			return at;
	}
	return NULL;
}

/* Finds the host of "HOST[:PID:TID] [GPU] NCCL INFO", and where that prefix starts. */
static char *find_host(char *start, char *marker, size_t *length)
{
	char *end = skip_gpu(start, marker), *name;

	*length = 0;
	if (!end || end == start)
		return end ?: marker;
	end--;
	name = skip_back(start, end, "", false);
	if (name < end && name > start && name[-1] == ':') {
		char *pid = skip_back(start, name - 1, "", false);

		if (pid < name - 1 && pid > start && pid[-1] == ':')
			end = pid - 1;
	}
	name = skip_back(start, end, "-_.", true);
	/* No host name starts so, but a row of nccl-tests ends so: its root. */
	if (starts_with(name, "-1"))
		name += strlen("-1");
	*length = end - name;
	return name;
}

static uint16_t *find_slot(struct nccl_log *log, const char *name)
{
	size_t hash = 0;

	for (const char *at = name; *at; at++)
		hash = hash * 131 + (unsigned char)*at;
	for (;; hash++) {
		uint16_t *slot = &log->slot[hash % HOST_SLOTS];

		if (!*slot || same(log->host[*slot - 1].name, name))
			return slot;
	}
}

static struct log_host *host_named(struct nccl_log *log, const char *text,
				   size_t length)
{
	char name[sizeof(log->host->name)] = "(unnamed)";
	uint16_t *slot;

	if (length)
		COPY(name, text, length);
	slot = find_slot(log, name);
	if (!*slot && log->host_count >= MAX_HOSTS) {
		log->host_count = MAX_HOSTS + 1;
		strcpy(log->host[MAX_HOSTS].name, "(others)");
		return &log->host[MAX_HOSTS];
	}
	if (!*slot) {
		strcpy(log->host[log->host_count++].name, name);
		*slot = log->host_count;
	}
	return &log->host[*slot - 1];
}

/* nccl-tests prints the start of a row, and NCCL's next message joins it. */
static bool follows_number(const char *line, const char *name)
{
	return name > line && name[-1] == ' ' && isdigit((unsigned char)*name);
}

/*
 * A message cut short can run into the next one's host name, as in "via
 * NET/Socketnode-b:1:2 [0]" or "via NET/IB/0node-b". A known name at the end
 * of such a word gives the cut away.
 */
static void unglue(struct nccl_log *log, char **name, size_t *length,
		   bool may_be_glued)
{
	char copy[sizeof(log->host->name)];

	if (!may_be_glued || *length >= sizeof(copy))
		return;
	COPY(copy, *name, *length);
	for (size_t skip = 0; skip < *length; skip++) {
		if (*find_slot(log, copy + skip)) {
			*name += skip;
			*length -= skip;
			return;
		}
	}
}

/* TRANSPORTS for a name that may have been cut short. */
static enum transport transport_named(struct log_host *host, const char *name,
				      size_t length, bool whole)
{
	if (starts_with(name, "IBext") ||
	    (length == 2 && starts_with(name, "IB")))
		return OVER_VERBS;
	if (length == strlen("Socket") && starts_with(name, "Socket"))
		return OVER_SOCKET;
	if (!whole || !length)
		return TRANSPORTS;
	COPY(host->plugin, name, length);
	return OVER_PLUGIN;
}

static void take_channel(struct log_host *host, const char *name)
{
	size_t length = strcspn(name, "/");
	enum transport transport =
		transport_named(host, name, length, name[length]);

	if (transport == TRANSPORTS)
		return;
	host->channels[transport]++;
	host->gpudirect_channels += contains(name, "/GDRDMA");
}

static void take_choice(struct log_host *host, const char *name)
{
	const char *end = strstr(name, " to comm") ?:
						     name + strcspn(name, "\\\"");
	enum transport transport;
	size_t length;

	while (end > name && end[-1] == ' ')
		end--;
	length = end - name;
	transport =
		transport_named(host, name, length,
				strncmp(name, "Socket", length) != 0 &&
					strncmp(name, "IBext", length) != 0);
	if (transport != TRANSPORTS)
		host->chose[transport] = true;
}

static void take_devices(struct log_host *host, const char *list)
{
	const char *end = strstr(list, "[RO]") ?: strchrnul(list, ';');

	list += strspn(list, " ");
	while (end > list && end[-1] == ' ')
		end--;
	/* From 2.24 the line is printed for an empty list too. */
	if (!starts_with(list, "[0]") && strchr(list, ';'))
		host->signs |= 1U << NO_DEVICE_SIGN;
	else if (starts_with(list, "[0]") &&
		 end - list > (long)strlen(host->devices))
		COPY(host->devices, list, end - list);
}

static void take_completion(struct log_host *host, const char *text)
{
	const char *status = after(text, "status=")	   ?:
				     after(text, "error ") ?:
							     "";
	unsigned long number;

	if (starts_with(status, "IBV_"))
		status = after(status, "(") ?: "";
	number = strtoul(status, NULL, 10);
	host->statuses |= 1U << (number < COMPLETION_STATUSES ? number : 0);
}

static void take_version(struct nccl_log *log, const char *text)
{
	const char *found = strstr(text, "CCL version"), *number;

	if (!found || found == text || *log->version)
		return;
	number = found + strlen("CCL version");
	number += strspn(number, " :");
	if (isdigit((unsigned char)*number))
		snprintf(log->version, sizeof(log->version), "%.4s %.*s",
			 found - 1, (int)strspn(number, "0123456789."), number);
}

static void take_largest(long *largest, const char *digits)
{
	long value = digits ? strtol(digits, NULL, 10) : 0;

	if (value > *largest)
		*largest = value;
}

static void take_warning(struct log_host *host, const char *text)
{
	for (size_t i = 0; signs[i].id; i++) {
		if (contains(text, signs[i].text)) {
			host->signs |= 1U << i;
			return;
		}
	}
	if (contains(text, "Got completion") ||
	    contains(text, "Got CQE with error"))
		take_completion(host, text);
	else
		COPY(host->last_warning, text, strlen(text));
}

static void take_message(struct nccl_log *log, struct log_host *host,
			 const char *marker)
{
	const char *text = marker + MARKER_LENGTH, *rest;

	log->messages++;
	if (starts_with(marker, "NCCL WARN")) {
		take_warning(host, text);
	} else if ((rest = after(text, " via "))) {
		if (starts_with(rest, "NET/"))
			take_channel(host, rest + strlen("NET/"));
		else
			host->local_channels++;
	} else if ((rest = after(text, "Using network ")		  ?:
				   after(text, "Using internal Network ") ?:
				   after(text, "Assigned NET plugin "))) {
		take_choice(host, rest);
	} else if ((rest = after(text, "NET/IB : Using"))) {
		take_devices(host, rest);
	} else {
		host->lists_sockets |= starts_with(text, "NET/Socket : Using");
		take_largest(&log->nodes, after(text, " nNodes "));
		if (starts_with(text, "NET/IB"))
			take_largest(&log->link_mbps, after(text, " speed="));
		take_version(log, text);
		/* An INFO line about a failed call is a retry, or a probe. */
		for (size_t i = 0; signs[i].id; i++)
			if (signs[i].weight != SIGN_FATAL &&
			    contains(text, signs[i].text))
				host->signs |= 1U << i;
	}
}

void nccl_take_line(void *context, char *line)
{
	struct nccl_log *log = context;
	struct log_host *host = NULL;
	char *marker = NULL, *next;

	do {
		char *from = marker ? marker + MARKER_LENGTH : line, *prefix,
		     displaced;
		struct log_host *next_host = NULL;
		size_t length;

		next = find_marker(from);
		prefix = next ? find_host(from, next, &length) :
				from + strlen(from);
		if (next) {
			unglue(log, &prefix, &length,
			       marker || follows_number(line, prefix));
			next_host = host_named(log, prefix, length);
		}
		displaced = *prefix;
		*prefix = '\0';
		if (marker) {
			take_message(log, host, marker);
		} else {
			take_version(log, line);
			table_take(&log->table, line, next);
		}
		*prefix = displaced;
		marker = next;
		host = next_host;
	} while (marker);
}

static bool has_sign(const struct log_host *host, unsigned int weight)
{
	for (size_t i = 0; signs[i].id; i++)
		if (host->signs & 1U << i && signs[i].weight == weight)
			return true;
	return false;
}

bool lacks_verbs(const struct log_host *host)
{
	return has_sign(host, SIGN_NO_VERBS);
}

static enum verdict verdict_of(bool verbs, bool socket, bool plugin)
{
	if (socket)
		return verbs ? VERDICT_MIXED : VERDICT_TCP;
	if (plugin)
		return verbs ? VERDICT_UNPROVEN : VERDICT_UNKNOWN;
	return VERDICT_RDMA;
}

/* Errors decide first, then channels, then the chosen network, then the lists. */
enum verdict host_verdict(const struct nccl_log *log,
			  const struct log_host *host)
{
	const long long *channels = host->channels;
	const bool *chose = host->chose;

	if (host->statuses || has_sign(host, SIGN_FATAL))
		return VERDICT_FAILED;
	if (channels[OVER_VERBS] || channels[OVER_SOCKET] ||
	    channels[OVER_PLUGIN])
		return verdict_of(channels[OVER_VERBS], channels[OVER_SOCKET],
				  channels[OVER_PLUGIN]);
	/* On one node, the chosen network carries nothing. */
	if (log->nodes == 1)
		return VERDICT_UNPROVEN;
	if (chose[OVER_VERBS] || chose[OVER_SOCKET] || chose[OVER_PLUGIN])
		return verdict_of(chose[OVER_VERBS], chose[OVER_SOCKET],
				  chose[OVER_PLUGIN]);
	if (*host->devices || host->lists_sockets || host->local_channels ||
	    lacks_verbs(host))
		return VERDICT_UNPROVEN;
	return VERDICT_UNKNOWN;
}

enum verdict log_verdict(const struct nccl_log *log)
{
	bool seen[VERDICT_FAILED + 1] = {}, doubt = false;

	for (size_t i = 0; i < log->host_count; i++) {
		const struct log_host *host = &log->host[i];
		enum verdict verdict = host_verdict(log, host);

		seen[verdict] = true;
		doubt |= verdict < VERDICT_RDMA &&
			 (*host->plugin || lacks_verbs(host));
	}
	if (seen[VERDICT_FAILED] || log->table.wrong_values)
		return VERDICT_FAILED;
	if (seen[VERDICT_MIXED] || (seen[VERDICT_RDMA] && seen[VERDICT_TCP]))
		return VERDICT_MIXED;
	if (seen[VERDICT_TCP])
		return VERDICT_TCP;
	if (seen[VERDICT_RDMA])
		return doubt ? VERDICT_UNPROVEN : VERDICT_RDMA;
	return seen[VERDICT_UNPROVEN] ? VERDICT_UNPROVEN : VERDICT_UNKNOWN;
}
