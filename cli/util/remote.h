/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Running tbv on other hosts, through the user's own ssh. */
#ifndef TBV_UTIL_REMOTE_H
#define TBV_UTIL_REMOTE_H

#include "util/json.h"
#include "util/process.h"

#include <sys/types.h>

#define SSH_VALUE(target)               \
	VALUE("ssh", "COMMAND", target, \
	      "in place of ssh, such as 'ssh -F FILE'; or $TBV_SSH")
#define CONTAINER_VALUE(target)            \
	VALUE("container", "NAME", target, \
	      "a running podman, toolbox or docker container on each")
/* ssh's own failures, as against the remote command's. */
#define STATUS_SSH_FAILED 255

struct remote {
	const char *host;
	/* Each may be NULL. */
	const char *ssh;
	const char *container;
	/* It is this host, and needs no SSH. */
	bool local;
};

struct session {
	pid_t pid;
	int input;
	int output;
	/* Whether the output has got past the login script's. */
	bool started;
};

/* Ends the program for a name that ssh would take for something else. */
void check_host_name(const char *host);
void check_container_name(const char *name);
/* The words of the ssh command up to and with the host. */
struct list ssh_command(const struct remote *remote);
struct list remote_tbv(const struct remote *remote,
		       const char *const *arguments);
/* Runs tbv there. The output lacks what the login script printed. */
struct outcome capture_remote(const struct remote *remote,
			      const char *const *arguments, double seconds);
/* Ends a capture of remote_tbv() in the same way. */
struct outcome finish_remote(struct capture running, double seconds);
/* The session is out of the terminal's reach, so Ctrl-C does not cut it. */
struct session open_session(const char *const *argv, int errors);
/* As receive_message(), for a session of remote_tbv(). */
json_object *session_receive(struct session *session, double seconds);

#endif
