// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Only channels between hosts prove RDMA, and only if nothing went wrong. */
#include "cmd/log/verdict.h"

/* What the lines about networks and channels say. */
static enum verdict path_verdict(const struct nccl_log *log,
				 const struct log_host *host)
{
	bool uses[TRANSPORTS], any = false;

	for (int over = 0; over < TRANSPORTS; over++) {
		uses[over] = host->channels[over] || host->chose[over];
		any |= uses[over];
	}
	/* On one node, the chosen network carries nothing to another. */
	if (log->nodes == 1)
		return VERDICT_UNPROVEN;
	if (uses[OVER_SOCKET])
		return uses[OVER_VERBS] ? VERDICT_MIXED : VERDICT_TCP;
	if (uses[OVER_PLUGIN])
		return uses[OVER_VERBS] ? VERDICT_UNPROVEN : VERDICT_UNKNOWN;
	if (host->channels[OVER_VERBS])
		return VERDICT_RDMA;
	if (any || *host->devices || host->lists_sockets ||
	    host->local_channels || has_weight(&host->symptoms, NO_VERBS))
		return VERDICT_UNPROVEN;
	return VERDICT_UNKNOWN;
}

/* Where channels went over TCP, that is the first thing to mend. */
static enum verdict weigh(enum verdict path, const struct symptoms *symptoms,
			  bool has_tcp_channels)
{
	if (has_weight(symptoms, FATAL_IN_VERBS) ||
	    (has_weight(symptoms, FATAL) &&
	     !(has_tcp_channels && path >= VERDICT_TCP)))
		return VERDICT_FAILED;
	if (path == VERDICT_RDMA && has_weight(symptoms, DOUBTFUL))
		return VERDICT_UNPROVEN;
	return path;
}

enum verdict host_verdict(const struct nccl_log *log,
			  const struct log_host *host)
{
	return weigh(path_verdict(log, host), &host->symptoms,
		     host->channels[OVER_SOCKET]);
}

struct symptoms all_symptoms(const struct nccl_log *log)
{
	struct symptoms all = log->callers;

	for (size_t i = 0; i < log->hosts.count; i++)
		add_symptoms(&all, &log->hosts.host[i].symptoms);
	return all;
}

enum verdict log_verdict(const struct nccl_log *log)
{
	bool seen[VERDICT_FAILED] = {}, chose_verbs = false,
	     tcp_channels = false;
	struct symptoms symptoms = all_symptoms(log);
	enum verdict path = VERDICT_UNKNOWN;
	bool doubt = false;

	for (size_t i = 0; i < log->hosts.count; i++) {
		const struct log_host *host = &log->hosts.host[i];
		enum verdict verdict = path_verdict(log, host);

		seen[verdict] = true;
		path = verdict > path ? verdict : path;
		chose_verbs |= host->chose[OVER_VERBS];
		tcp_channels |= host->channels[OVER_SOCKET] > 0;
		doubt |= verdict < VERDICT_RDMA &&
			 (*host->plugin ||
			  has_weight(&host->symptoms, NO_VERBS));
	}
	if (has_wrong_values(&log->tables))
		return VERDICT_FAILED;
	if (path == VERDICT_TCP && (seen[VERDICT_RDMA] || chose_verbs))
		path = VERDICT_MIXED;
	if (path == VERDICT_RDMA && doubt)
		path = VERDICT_UNPROVEN;
	return weigh(path, &symptoms, tcp_channels);
}
