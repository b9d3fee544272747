// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns what a log showed into the report of tbv log. */
#include "cmd/log/log.h"

#include "cmd/log/verdict.h"

#include <ctype.h>
#include <infiniband/verbs.h>

#define HEALTHY_PERCENT 80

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

static void describe_symptoms(json_object *object,
			      const struct symptoms *symptoms)
{
	uint32_t told = symptoms->statuses & ~1U ?: symptoms->statuses;
	uint32_t causes = told & ~(1U << IBV_WC_WR_FLUSH_ERR) ?: told;
	json_object *array = put_array(object, "remarks");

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
		if (symptoms->signs & 1ULL << i)
			add_remark(array, signs[i].id, signs[i].meaning);
	put_text(object, "other_warning", or_null(symptoms->warning));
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

/* Ray's word is needed only where nothing else tells two hosts apart. */
static const char *address_of(const struct log_hosts *hosts,
			      const struct log_host *host)
{
	if (*host->address || !isxdigit((unsigned char)*host->writer.origin))
		return or_null(host->address);
	for (size_t i = 0; i < hosts->count; i++)
		if (&hosts->host[i] != host &&
		    same(hosts->host[i].writer.name, host->writer.name))
			return host->writer.origin;
	return NULL;
}

static void describe_host(json_object *object, const struct nccl_log *log,
			  const struct log_host *host)
{
	put_text(object, "host", host->writer.name);
	put_text(object, "address", address_of(&log->hosts, host));
	put_text(object, "verdict", verdict_names[host_verdict(log, host)]);
	put_text(object, "evidence", evidence(host));
	put_text(object, "devices", or_null(host->devices));
	put_text(object, "plugin", or_null(host->plugin));
	put_whole(object, "rdma_channels", host->channels[OVER_VERBS]);
	put_whole(object, "tcp_channels", host->channels[OVER_SOCKET]);
	put_whole(object, "plugin_channels", host->channels[OVER_PLUGIN]);
	put_flag(object, "gpudirect", host->gpudirect_channels);
	describe_symptoms(object, &host->symptoms);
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
	struct symptoms symptoms = all_symptoms(log);

	if (verdict != VERDICT_FAILED && ends_run(&symptoms))
		return format("the run failed, and %s", summaries[verdict]);
	if (verdict == VERDICT_UNPROVEN && has_weight(&symptoms, DOUBTFUL))
		return "there is a warning that may have ended the run; read it";
	if (verdict == VERDICT_UNKNOWN && !log->messages)
		return "there are no NCCL or RCCL messages; run with NCCL_DEBUG=INFO";
	if (verdict == VERDICT_UNPROVEN && log->nodes == 1)
		return "the job ran on one node, so it used no network";
	if (verdict == VERDICT_UNPROVEN && has_weight(&symptoms, NO_VERBS))
		return "a host has no usable RDMA device, so its data to other nodes, if there are any, would go over TCP";
	return summaries[verdict];
}

/* "table" is the worst of them. */
static void describe_tables(json_object *report, const struct tables *tables,
			    double gbps)
{
	json_object *all = put_array(report, "tables");
	size_t worst = 0;

	for (size_t i = 0; i < tables->count; i++) {
		describe_table(append_object(all), &tables->table[i], gbps);
		if (is_worse(&tables->table[i], &tables->table[worst]))
			worst = i;
	}
	if (tables->count)
		put_shared(report, "table",
			   json_object_array_get_idx(all, worst));
}

void describe_log(json_object *report, struct nccl_log *log, double gbps)
{
	enum verdict verdict;
	json_object *hosts;

	merge_hosts(&log->hosts);
	verdict = log_verdict(log);
	put_text(report, "verdict", verdict_names[verdict]);
	put_text(report, "summary", summary(log, verdict));
	put_text(report, "library", or_null(log->version));
	put_whole(report, "nodes", log->nodes ?: -1);
	hosts = put_array(report, "hosts");
	for (size_t i = 0; i < log->hosts.count; i++)
		describe_host(append_object(hosts), log, &log->hosts.host[i]);
	describe_symptoms(report, &log->callers);
	describe_tables(report, &log->tables, gbps ?: log->link_mbps / 1e3);
}
