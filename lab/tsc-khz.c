// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Prints the rate of the time stamp counter, which emulated guests share. They
 * cannot measure it while they compete for a CPU.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ATTEMPTS 100
#define INTERVAL_US 20000

struct sample {
	unsigned long long ticks;
	double ms;
};

/* Takes the reading that was interrupted least. */
static struct sample take_sample(void)
{
	unsigned long long shortest = ~0ULL;
	struct sample best = { 0 };

	for (int i = 0; i < ATTEMPTS; i++) {
		unsigned long long before = __builtin_ia32_rdtsc();
		unsigned long long spent;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		spent = __builtin_ia32_rdtsc() - before;
		if (spent < shortest) {
			shortest = spent;
			best.ticks = before;
			best.ms = (double)now.tv_sec * 1e3 +
				  (double)now.tv_nsec / 1e6;
		}
	}
	return best;
}

int main(void)
{
	struct sample start = take_sample();
	struct sample end;

	usleep(INTERVAL_US);
	end = take_sample();
	printf("%.0f\n",
	       (double)(end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
