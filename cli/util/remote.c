// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds the ssh commands that run tbv on another host. */
#include "util/remote.h"

#include "util/message.h"
#include "util/options.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <wordexp.h>

/* Parts what a login script prints from what tbv does. */
#define START_MARK '\036'
#define PRINT_START_MARK "printf \"\\036\"; "

/* A toolbox sees the host's files, tbv among them, under /run/host. */
static const char find_tbv[] = PRINT_START_MARK
	"PATH=$PATH:/usr/local/bin:/run/host/usr/local/bin:/run/host/usr/bin; exec tbv \"$@\"";

/* $0 is this tbv. */
static const char run_self[] = PRINT_START_MARK "exec \"$0\" \"$@\"";

/*
 * $0 is the container's name. A plain container inherits the toolbox's label
 * from its image, so only the command that it runs tells them apart.
 */
static const char enter_container[] =
	"if runs=$(podman container inspect --format \"{{.Config.Cmd}}\" "
	"\"$0\" 2>/dev/null); then case $runs in "
	"*toolbox*init-container*) command -v toolbox >/dev/null && "
	"exec toolbox run --container \"$0\" \"$@\";; esac; "
	"exec podman exec -i \"$0\" \"$@\"; "
	"elif command -v docker >/dev/null; then exec docker exec -i \"$0\" \"$@\"; fi; "
	"echo \"there is no container named $0\" >&2; exit 125";

/* Images keep settings in /etc/profile.d, and Debian's profile resets the PATH. */
static const char read_profile[] =
	"exec \"$(command -v bash || echo sh)\" -lc \"$0\" \"$PATH\" \"$@\"";
static const char restore_path[] = "PATH=$0:$PATH; exec \"$@\"";

void check_host_name(const char *host)
{
	if (!*host || *host == '-' || contains(host, "@-") ||
	    ends_with(host, "@") || !same(plain(host), host) ||
	    strpbrk(host, " '\"`$\\;&|<>(){}[]*?#/="))
		misuse("'%s' is not a host name", host);
}

void check_container_name(const char *name)
{
	if (name && (!*name || *name == '-'))
		misuse("'%s' is not a container's name", name);
}

struct list ssh_command(const struct remote *remote)
{
	const char *given = remote->ssh ?: getenv("TBV_SSH") ?: "ssh";
	struct list words = {};
	wordexp_t parsed;

	if (wordexp(given, &parsed, WRDE_NOCMD) || !parsed.we_wordc)
		misuse("cannot read '%s' as an ssh command", given);
	for (size_t i = 0; i < parsed.we_wordc; i++)
		list_add(&words, format("%s", parsed.we_wordv[i]));
	wordfree(&parsed);
	list_extend(&words,
		    WORDS("-T", "-o", "BatchMode=yes", "-o",
			  "ConnectTimeout=15", "-o", "ServerAliveInterval=15",
			  "--", remote->host));
	return words;
}

struct list remote_tbv(const struct remote *remote,
		       const char *const *arguments)
{
	struct list words, command = {};

	if (remote->container)
		list_extend(&command, WORDS("sh", "-c", enter_container,
					    remote->container, "sh", "-c",
					    read_profile, restore_path));
	if (remote->local && !remote->container)
		list_extend(&command, WORDS("sh", "-c", run_self,
					    program_invocation_name));
	else
		list_extend(&command, WORDS("sh", "-c", find_tbv, "tbv"));
	list_extend(&command, arguments);
	if (remote->local)
		return command;
	words = ssh_command(remote);
	list_add(&words, shell_line(command.item));
	return words;
}

struct outcome finish_remote(struct capture running, double seconds)
{
	struct outcome outcome = finish_capture(running, seconds);
	const char *mark = strchr(outcome.output, START_MARK);

	if (mark)
		outcome.output = mark + 1;
	return outcome;
}

struct outcome capture_remote(const struct remote *remote,
			      const char *const *arguments, double seconds)
{
	return finish_remote(start_capture(remote_tbv(remote, arguments).item),
			     seconds);
}

struct session open_session(const char *const *argv, int errors)
{
	int input[2], output[2];
	pid_t pid;

	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
		die("cannot create a pipe: %s", strerror(errno));
	pid = spawn(argv, input[0], output[1], errors, true);
	if (pid < 0)
		die("cannot run %s: %s", argv[0], strerror(errno));
	close(input[0]);
	close(output[1]);
	return (struct session){ pid, input[1], .output = output[0] };
}

json_object *session_receive(struct session *session, double seconds)
{
	double deadline = now() + seconds;

	if (!session->started &&
	    !skip_past(session->output, START_MARK, seconds))
		return NULL;
	session->started = true;
	return receive_message(session->output, deadline - now());
}
