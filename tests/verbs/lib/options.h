/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The command line that the programs share. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

struct program_option {
	const char *name;
	const char *help;
	/* The one that is set decides what kind of value the option takes. */
	const char **text;
	uint64_t *number;
	bool *flag;
};

struct common_options {
	const char *device;
	const char *listen;
	const char *connect;
	bool loopback;
	uint64_t port;
	uint64_t seed;
	uint64_t patience;
};

extern struct common_options options;

/* @own ends with an empty entry. Returns the index of the first operand. */
int options_parse(int argc, char **argv, const char *usage,
		  const struct program_option *own);

#endif
