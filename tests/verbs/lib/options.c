// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the command line. */
#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

#define MAX_OPTIONS 24

struct common_options options = {
	.device = "usb4_rdma0",
	.port = 18600,
	.seed = 1,
	.patience = 60,
};

static const struct program_option common[] = {
	{ "listen", "wait at this address for the other side",
	  .text = &options.listen },
	{ "connect", "meet the other side at this address",
	  .text = &options.connect },
	{ "loopback", "be both sides", .flag = &options.loopback },
	{ "port", "TCP port to meet at", .number = &options.port },
	{ "device", "RDMA device", .text = &options.device },
	{ "seed", "seed of all random choices", .number = &options.seed },
	{ "patience", "seconds without progress that count as a hang",
	  .number = &options.patience },
};

static void show_help(const char *usage, const struct program_option *all)
{
	printf("%s\nOptions:\n", usage);
	for (; all->name; all++) {
		printf("  --%-10s %s", all->name, all->help);
		if (all->number)
			printf(" (%llu)", (unsigned long long)*all->number);
		else if (all->text && *all->text)
			printf(" (%s)", *all->text);
		printf("\n");
	}
}

static void store(const struct program_option *option, const char *value)
{
	char *end;

	if (option->flag) {
		*option->flag = true;
	} else if (option->text) {
		*option->text = value;
	} else if (option->number) {
		errno = 0;
		*option->number = strtoull(value, &end, 0);
		if (errno || *end || !isdigit((unsigned char)*value))
			leave(EXIT_USAGE, "--%s takes a number, not '%s'",
			      option->name, value);
	}
}

int options_parse(int argc, char **argv, const char *usage,
		  const struct program_option *own)
{
	struct program_option all[MAX_OPTIONS] = {};
	struct option names[MAX_OPTIONS] = {};
	size_t count = ARRAY_SIZE(common);
	int index, found;

	memcpy(all, common, sizeof(common));
	while (own->name)
		all[count++] = *own++;
	for (size_t i = 0; i < count; i++) {
		names[i].name = all[i].name;
		names[i].has_arg = !all[i].flag;
	}
	names[count] = (struct option){ .name = "help", .val = 'h' };

	while ((found = getopt_long(argc, argv, "h", names, &index)) != -1) {
		if (found == '?')
			leave(EXIT_USAGE, "--help lists the options");
		if (found == 'h') {
			show_help(usage, all);
			exit(0);
		}
		store(&all[index], optarg);
	}
	if (!options.port || options.port > UINT16_MAX)
		leave(EXIT_USAGE, "--port takes 1 to 65535");
	return optind;
}
