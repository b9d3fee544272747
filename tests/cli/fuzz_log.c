// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Any bytes give a report of plain text, the same however they are cut up. */
#include "cmd/log/log.h"
#include "cmd/log/unwrap.h"

static const char *report_on(const uint8_t *data, size_t size, size_t step)
{
	static struct nccl_log log;
	static struct line_reader inner = { .take_line = nccl_take_line,
					    .context = &log };
	static struct line_reader reader = { .take_line = unwrap_line,
					     .context = &inner };
	json_object *report = json_object_new_object();
	const size_t rest = offsetof(struct nccl_log, hosts.count);
	const char *text;

	/* Clearing every host would take most of the time. */
	memset(log.hosts.host, 0, log.hosts.count * sizeof(*log.hosts.host));
	memset((char *)&log + rest, 0, sizeof(log) - rest);
	for (size_t at = 0; at < size; at += step)
		lines_feed(&reader, data + at,
			   size - at < step ? size - at : step);
	lines_finish(&reader);
	lines_finish(&inner);
	nccl_end_file(&log);
	describe_log(report, &log, 0);
	text = format("%s", json_object_to_json_string(report));
	json_object_put(report);
	return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *mark = scratch_mark();
	const char *whole = report_on(data, size, size);

	if (!same(whole, report_on(data, size, 1 + size % 7)) ||
	    !same(whole, plain(whole)) || contains(whole, "\"verdict\": null"))
		abort();
	scratch_release(mark);
	return 0;
}
