/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The results of the native benchmark that the simulated hosts are charged. */
#ifndef TBV_BENCH_MEASURED_H
#define TBV_BENCH_MEASURED_H

#define SENDER_FRAME "1 MiB WRITE, sender, for each frame"
#define SENDER_SMALL "64 B WRITE, sender"
#define RECEIVER_FRAME "1 MiB WRITE, receiver, for each frame"
#define RECEIVER_SMALL "64 B WRITE, receiver"

#endif
