/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The machine that the simulator imitates, a Strix Halo. docs/dev/performance.md
 * gives the source of each figure.
 */
#ifndef TBV_BENCH_MACHINE_H
#define TBV_BENCH_MACHINE_H

#include "engine/channel/channel.h"

#define RAILS_PER_CABLE 2U

/* A rail's rate in Mb/s, by AMD's firmware. */
enum firmware {
	OLD_FIRMWARE = 10700,
	NEW_FIRMWARE = 18900,
};

#define WIRE_NS 2300
#define REGISTER_WRITE_NS 160
#define SYSTEM_CALL_NS 400
/* The CQ, and its line's way to the core of the program that polls it. */
#define COMPLETION_NS 150
#define INTERRUPT_NS 3900
#define POLLER_WAKING_NS 5000
/* A core that has been idle for DEEP_AFTER_NS sleeps deeply, unless a job forbids it. */
#define DEEP_SLEEP_NS 18000
#define DEEP_AFTER_NS 100000
/* After a gap, each rank is late by up to this. */
#define SKEW_NS 2000

/* One direction's work in nanoseconds, as the native benchmark measures it. */
struct work_costs {
	double frame; /* a full one in a stream */
	double small; /* 64 B in a stream */
	double lone_small;
	double lone; /* LONE_SIZE */
};

struct cpu_costs {
	struct work_costs sending, receiving;
	double lone_frames;
};

/* The module's defaults. */
#define USUAL_POLLING ((struct tbv_poll_limits){ 50 * TBV_USEC, 20 * TBV_MSEC })

#endif
