/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Cases that are set up by hand, so that they do not depend on a seed. */
#ifndef TBV_SIM_SCRIPT_H
#define TBV_SIM_SCRIPT_H

#include "transfer.h"

#define REGION_SIZE (1U << 20)

struct script {
	const char *name;
	void (*run)(void);
	const struct script *next;
};

extern const struct script *scripts;

#define SCRIPT(name)                                                 \
	static void name(void);                                      \
	__attribute__((constructor)) static void add_##name(void)    \
	{                                                            \
		static struct script script = { #name, name, NULL }; \
		script.next = scripts;                               \
		scripts = &script;                                   \
	}                                                            \
	static void name(void)

/* One end of an RC connection. The other follows it in memory. */
struct end {
	struct side side;
	u32 sends_completed;
	u32 sends_failed;
	enum tbv_result first_failure;
};

void script_start(u32 rails);
void script_stop(void);
void run_for(u64 ns);

/* Returns the end on port A. */
struct end *open_connection(void);
/* Resets the QP, and connects it again. */
void reconnect(struct end *end, u32 sq_psn, u32 rq_psn);
void post(struct end *end, enum tbv_op op, u32 length);
void await_sends(const struct end *end, u32 count);
/* Keeps WRITEs of a whole region under way, and returns how many completed. */
u32 stream_for(struct end *end, u64 ns);

#endif
