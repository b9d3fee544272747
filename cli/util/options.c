// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Parses a command line from a table of options. */
#include "util/options.h"

#include <ctype.h>
#include <getopt.h>

#define MAX_OPTIONS 24
/* getopt_long() gives this for an operand, and option N as FIRST_OPTION + N. */
#define OPERAND 1
#define FIRST_OPTION 256

const struct command *current_command;

void misuse(const char *pattern, ...)
{
	notice("%s", FORMAT_ARGUMENTS(pattern));
	fprintf(stderr, "Try 'tbv %s%s--help'.\n",
		current_command ? current_command->name : "",
		current_command ? " " : "");
	exit(EXIT_MISUSE);
}

static void NO_RETURN show_help(const struct option_spec *spec)
{
	printf("Usage: tbv %s [OPTION]...%s%s\n\n%s.\n\n",
	       current_command->name, *current_command->operands ? " " : "",
	       current_command->operands,
	       current_command->summary ?: "tbv runs this on other hosts");
	for (; spec->name; spec++)
		printf("  --%-22s %s\n",
		       format("%s %s", spec->name, spec->argument ?: ""),
		       spec->help);
	printf("  --%-22s %s\n", "help", "print this help");
	exit(EXIT_SUCCESS);
}

struct operands parse_options(int argc, char **argv,
			      const struct option_spec *specs)
{
	const struct command *command = current_command;
	struct option table[MAX_OPTIONS + 2] = { { "help", .val = 'h' } };
	struct operands operands = {};
	int found;

	for (int i = 0; specs[i].name && i < MAX_OPTIONS; i++)
		table[i + 1] = (struct option){ specs[i].name, !!specs[i].value,
						.val = FIRST_OPTION + i };
	for (int at = 1;
	     (found = getopt_long(argc, argv, "-:h", table, NULL)) >= 0;
	     at = optind) {
		if (found == 'h')
			show_help(specs);
		if (found == ':')
			misuse("%s needs a value", argv[at]);
		if (found == '?')
			misuse("unknown option '%s'", argv[at]);
		if (found == OPERAND && command->passes_on &&
		    !command->most_operands) {
			optind--;
			break;
		}
		if (found == OPERAND)
			list_add(&operands.own, optarg);
		else if (specs[found - FIRST_OPTION].flag)
			*specs[found - FIRST_OPTION].flag = true;
		else
			*specs[found - FIRST_OPTION].value = optarg;
	}
	list_extend(command->passes_on ? &operands.passed_on : &operands.own,
		    (const char *const *)argv + optind);
	if (operands.own.count > command->most_operands)
		misuse("unexpected argument '%s'",
		       operands.own.item[command->most_operands]);
	return operands;
}

double option_real(const char *name, const char *text, double otherwise,
		   double least, double most)
{
	double value;
	char *end;

	if (!text)
		return otherwise;
	value = strtod(text, &end);
	if (end == text || *end || !(value >= least && value <= most))
		misuse("%s needs a number from %g to %g, not '%s'", name, least,
		       most, text);
	return value;
}

long option_whole(const char *name, const char *text, long otherwise,
		  long least, long most)
{
	char *end;
	long value;

	if (!text)
		return otherwise;
	value = strtol(text, &end, 10);
	if (end == text || *end || value < least || value > most)
		misuse("%s needs a whole number from %ld to %ld, not '%s'",
		       name, least, most, text);
	return value;
}

long long option_bytes(const char *name, const char *text, long long otherwise)
{
	static const char prefixes[] = "KMGT";
	const char *prefix;
	double value;
	char *end;

	if (!text)
		return otherwise;
	value = strtod(text, &end);
	prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
	if (prefix) {
		value *= 1LL << 10 * (prefix - prefixes + 1);
		end += 1 + (end[1] == 'i');
	}
	end += *end == 'B';
	if (!isdigit((unsigned char)*text) || *end || !(value < 1e18))
		misuse("%s needs a size such as 4096, 64K or 1.5G, not '%s'",
		       name, text);
	return (long long)value;
}

int option_choice(const char *name, const char *text,
		  const char *const *choices)
{
	struct list all = {};

	for (int i = 0; choices[i]; i++)
		if (!text || same(text, choices[i]))
			return i;
	list_extend(&all, choices);
	misuse("%s is one of %s, not '%s'", name, list_join(&all, ", "), text);
}
