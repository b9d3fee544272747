// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv doctor: runs the groups of checks in order. */
#include "cmd/doctor/doctor.h"

#include "cmd/commands.h"
#include "model/host.h"
#include "util/options.h"

static void examine(json_object *report, const char *device,
		    const struct remote *peer)
{
	struct exam exam = { device, find_device(device), .dmabuf = -1 };

	describe_node(put_object(report, "node"), exam.device);
	collect_findings(put_array(report, "checks"));
	check_software(&exam);
	if (!exam.device)
		return;
	if (is_our_modules(exam.device))
		check_cables(&exam, report);
	if (exam.device->kind == KIND_APPLE)
		check_apple_port(exam.device);
	else if (!only_apple_matters(exam.device))
		check_port(&exam);
	if (exam.device->kind == KIND_CARD && !exam.device->infiniband &&
	    exam.device->interface)
		check_lossless(&exam);
	check_machine(&exam);
	if (peer)
		check_peer(&exam, peer);
}

void describe_health(json_object *report, const char *device)
{
	examine(report, device, NULL);
}

int doctor_main(int argc, char **argv)
{
	const char *device = NULL, *ignore = NULL;
	bool json = false, quiet = false;
	struct remote peer = {};
	const struct option_spec options[] = {
		DEVICE_VALUE(&device),
		VALUE("peer", "HOST", &peer.host,
		      "also check the way to this host, over SSH"),
		SSH_VALUE(&peer.ssh),
		VALUE("ignore", "CHECK,...", &ignore,
		      "turn these checks' failures into warnings"),
		FLAG("quiet", &quiet, "print only warnings and failures"),
		JSON_FLAG(&json),
		{},
	};
	json_object *report = new_object();

	parse_options(argc, argv, options);
	if (peer.host)
		check_host_name(peer.host);
	ignore_failures(split(ignore, ","));
	examine(report, device, peer.host ? &peer : NULL);
	put_flag(report, "ok", !count_level(FAIL));
	if (json)
		puts(json_text(report));
	else
		print_findings(quiet);
	return count_level(FAIL) ? EXIT_FINDING : EXIT_SUCCESS;
}
