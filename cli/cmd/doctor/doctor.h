/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The checks of tbv doctor, and how they report. */
#ifndef TBV_CMD_DOCTOR_DOCTOR_H
#define TBV_CMD_DOCTOR_DOCTOR_H

#include "model/cluster.h"
#include "model/members.h"

#define CONTAINER_ADVICE \
	"start the container with the flags of tbv env --format podman (or docker)"
/* The command of a finding that the launchers cure by themselves. */
#define MEND_COMMAND "eval \"$(tbv env)\""

/* Only FAIL fails the run. */
enum level {
	PASS,
	UNKNOWN,
	WARN,
	FAIL
};

struct exam {
	/* All that the job will use, and the one whose turn it is. */
	struct devices ports;
	const struct device *device;
	/* From verbs, in bytes; 0 if the device did not open. */
	int active_mtu;
	/* Whether verbs can register a dma-buf; -1 if not known. */
	int dmabuf;
};

void collect_findings(json_object *array);
/* Those of these checks become warnings. Gives the names as doctor spells them. */
struct list ignore_failures(const struct list *names);
/* The findings from now on are about this port, or with NULL about the host. */
void set_subject(const char *port);
enum level finding_level(json_object *check);
size_t count_level(enum level level);
void print_findings(bool quiet);

/* Records what @check saw, and gives whether that is short of a pass. */
bool finding(enum level level, const char *check, const char *pattern, ...)
	PRINTF_LIKE(3);
/* For the last finding: what to do, and a shell command that does it or NULL. */
void fix(const char *advice, const char *command);
/* The same for @module, which @kernel lacks. */
void fix_by_building(const char *module, const char *kernel);
/* The level for a value that may be unknown (negative). */
enum level level_of(double value, bool healthy, enum level otherwise);

void check_no_device(const char *wanted);
void check_software(struct exam *exam);
/* These three are about the host, and run once. */
void check_session(const struct exam *exam);
void check_state_file(void);
void check_machine(void);
void check_jobs(void);
void check_provider_faults(const struct device *device);
/* Also adds "topology" to @report. */
void check_cables(const struct exam *exam, json_object *report);
void check_trust(void);
void check_apple(const struct cable *cable);
bool only_apple_matters(const struct device *device);
void check_apple_port(const struct device *device);
void check_port(const struct exam *exam);
void check_lossless(const struct exam *exam);
void check_slot(const struct exam *exam);

/* Checks the way from @device to @peer and back. Gives that host's node, or NULL. */
json_object *check_way(const struct device *device, const struct remote *peer);
/* The agent's half of that. */
void answer_greeting(json_object *order, json_object *reply);
void answer_by_calling_back(json_object *order, json_object *reply);
/* For the error of a session. */
void advise_on_absence(const char *member);
void explain_silence(const struct remote *peer, const char *error);
/* What tbv doctor --hosts checks between this host and one other. */
void check_peer(const struct device *device, const struct remote *peer);
int cluster_doctor(const struct cluster *cluster, const struct list *devices,
		   const struct list *ignored, bool quiet, bool json);

const char *profile_command(void);

/* Adds "checks" and "node" for this host, as tbv doctor --json does. It leaves out the jobs. */
void describe_health(json_object *report, const struct list *devices);
/* Prints one entry of "checks". */
void print_finding(json_object *check, const char *prefix);

#endif
