// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns what a log showed into the report of tbv log. */
#include "cmd/log/log.h"

#include <infiniband/verbs.h>

#define HEALTHY_PERCENT 80
/* Smaller messages are bound by latency, and say nothing of the link's rate. */
#define LARGE_MESSAGE (16 * MIB)

static const char *const verdict_names[] = { "unknown", "unproven", "rdma",
					     "tcp",	"mixed",    "failed" };

static const char *or_null(const char *text)
{
	return *text ? text : NULL;
}

static void add_remark(json_object *array, const char *id, const char *meaning)
{
	json_object *remark = append_object(array);

	put_text(remark, "id", id);
	put_text(remark, "meaning", meaning);
}

static void describe_remarks(json_object *array, const struct log_host *host)
{
	uint32_t flush = 1U << IBV_WC_WR_FLUSH_ERR;
	uint32_t causes = host->statuses & ~flush ?: host->statuses;

	for (int status = 0; status < COMPLETION_STATUSES; status++)
		if (causes & 1U << status)
			add_remark(array,
				   status ? format("status-%d", status) :
					    "status",
				   format("a completion failed%s: %s",
					  status ? format(" with status %d",
							  status) :
						   "",
					  completion_meaning(status) ?:
						  "see enum ibv_wc_status"));
	for (size_t i = 0; signs[i].id; i++)
		if (host->signs & 1U << i)
			add_remark(array, signs[i].id, signs[i].meaning);
}

static const char *evidence(const struct log_host *host)
{
	const char *names[] = { "verbs", "TCP",
				format("the plugin '%s'", host->plugin) };
	struct list parts = {};

	for (int over = 0; over < TRANSPORTS; over++)
		if (host->channels[over])
			list_add(&parts,
				 format("%s over %s",
					plural(host->channels[over], "channel"),
					names[over]));
	if (host->channels[OVER_VERBS])
		list_add(&parts, host->gpudirect_channels ?
					 "with GPUDirect" :
					 "without GPUDirect");
	if (parts.count)
		return list_join(&parts, ", ");
	list_add(&parts, host->local_channels ?
				 "channels only inside the node" :
				 "no channel lines");
	for (int over = 0; over < TRANSPORTS; over++)
		if (host->chose[over])
			list_add(&parts, format("chose %s", names[over]));
	if (parts.count == 1 && host->lists_sockets && !*host->devices)
		list_add(&parts, "only sockets are listed");
	return list_join(&parts, ", ");
}

static void describe_host(json_object *object, const struct nccl_log *log,
			  const struct log_host *host)
{
	put_text(object, "host", host->name);
	put_text(object, "verdict", verdict_names[host_verdict(log, host)]);
	put_text(object, "evidence", evidence(host));
	put_text(object, "devices", or_null(host->devices));
	put_text(object, "plugin", or_null(host->plugin));
	put_whole(object, "rdma_channels", host->channels[OVER_VERBS]);
	put_whole(object, "tcp_channels", host->channels[OVER_SOCKET]);
	put_whole(object, "plugin_channels", host->channels[OVER_PLUGIN]);
	put_flag(object, "gpudirect", host->gpudirect_channels);
	describe_remarks(put_array(object, "remarks"), host);
	put_text(object, "other_warning", or_null(host->last_warning));
}

static const char *judge_table(const struct table *table, double percent)
{
	if (table->wrong_values)
		return "wrong values: the data was damaged";
	if (table->rank_zero_lines > 1 && table->ranks == 1 &&
	    !table->peak_busbw)
		return "each process ran alone: build nccl-tests with MPI=1";
	if (percent < 0)
		return "give --rate to judge it against the link";
	if (percent >= HEALTHY_PERCENT)
		return "healthy";
	if (table->largest_size < LARGE_MESSAGE)
		return "the sizes are too small to judge; run with -e 1G";
	return "too slow: run tbv doctor and tbv bench, and check GPUDirect";
}

static void describe_table(json_object *object, const struct table *table,
			   double gbps)
{
	double percent = gbps > 0 ? 100 * table->largest_busbw * 8 / gbps : -1;

	put_text(object, "operation", or_null(table->operation));
	put_whole(object, "ranks", table->ranks ?: -1);
	put_whole(object, "rows", table->rows);
	put_whole(object, "wrong_values", table->wrong_values);
	put_real(object, "peak_busbw_gbytes", table->peak_busbw);
	put_whole(object, "largest_bytes", (long long)table->largest_size);
	put_real(object, "largest_busbw_gbytes", table->largest_busbw);
	put_whole(object, "smallest_bytes", (long long)table->smallest_size);
	put_real(object, "smallest_time_us", table->smallest_time_us);
	put_real(object, "link_gbps", gbps > 0 ? gbps : -1);
	put_real(object, "percent_of_link", percent);
	put_text(object, "judgement", judge_table(table, percent));
}

static const char *summary(const struct nccl_log *log, enum verdict verdict)
{
	static const char *const summaries[] = {
		[VERDICT_UNKNOWN] =
			"nothing shows whether the transport is RDMA",
		[VERDICT_UNPROVEN] =
			"nothing proves the data's path; log a run that gets as far as a collective, or use tbv prove",
		[VERDICT_RDMA] = "data between nodes goes over RDMA",
		[VERDICT_TCP] =
			"data between nodes goes over TCP; run tbv doctor where the job runs, and use tbv env",
		[VERDICT_MIXED] = "some data goes over RDMA and some over TCP",
		[VERDICT_FAILED] = "the run failed",
	};

	if (verdict == VERDICT_UNKNOWN && !log->messages)
		return "there are no NCCL or RCCL messages; run with NCCL_DEBUG=INFO";
	if (verdict == VERDICT_UNPROVEN && log->nodes == 1)
		return "the job ran on one node, so it used no network";
	for (size_t i = 0; i < log->host_count; i++)
		if (verdict == VERDICT_UNPROVEN && lacks_verbs(&log->host[i]))
			return "a host has no usable RDMA device, so its data to other nodes, if there are any, would go over TCP";
	return summaries[verdict];
}

void describe_log(json_object *report, const struct nccl_log *log, double gbps)
{
	enum verdict verdict = log_verdict(log);
	json_object *hosts;

	put_text(report, "verdict", verdict_names[verdict]);
	put_text(report, "summary", summary(log, verdict));
	put_text(report, "library", or_null(log->version));
	put_whole(report, "nodes", log->nodes ?: -1);
	hosts = put_array(report, "hosts");
	for (size_t i = 0; i < log->host_count; i++)
		describe_host(append_object(hosts), log, &log->host[i]);
	if (log->table.rows)
		describe_table(put_object(report, "table"), &log->table,
			       gbps ?: log->link_mbps / 1e3);
}
