// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * "tbv agent" is the half of tbv vllm that runs on each host. It takes orders
 * on its standard input, so that no secret is in a command line, and answers
 * each with a message. All that it starts stays its descendant, daemons too,
 * and ends when its input does. So nothing outlives a lost connection, and
 * nobody else's Ray is touched.
 *
 *   {"prepare", "device", "interface", "wrapper", "environment", "ports"}
 *   {"run", "quiet", "driver", "until_port"}
 *   {"detach", "head", "port"}
 */
#include "cmd/commands.h"
#include "cmd/env.h"
#include "model/sockets.h"
#include "util/files.h"
#include "util/message.h"
#include "util/options.h"
#include "util/process.h"
#include "util/tcp.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define TICK_SECONDS 0.1
#define HEAD_CHECK_SECONDS 2
#define GRACE_SECONDS 10
#define STOP_SECONDS (3 * GRACE_SECONDS)

struct agent {
	/* The children write to [1]. */
	int output[2];
	int log;
	/* The process that SSH waits for ends when this is closed. */
	int session;
	/* The last child that was ordered, while it runs. */
	pid_t child;
	int child_end;
	int status;
	struct settings settings;
};

/* The host is in the name, as a home may be shared between hosts. */
static const char *state_path(const char *suffix)
{
	const char *folder = getenv("XDG_STATE_HOME");

	if (!folder || *folder != '/')
		folder = format("%s/.local/state", getenv("HOME") ?: "");
	return format("%s/tbv/vllm-%s.%s", folder, host_name(), suffix);
}

static int open_state(const char *suffix, int flags)
{
	const char *path = state_path(suffix);
	int fd;

	make_folders(parent_folder(path));
	fd = open(path, O_CREAT | O_CLOEXEC | flags, 0600);
	if (fd < 0)
		die("cannot open %s: %s", path, strerror(errno));
	return fd;
}

/* The kernel names a lock's holder, so there is no stale number to trust. */
static pid_t lock_holder(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	if (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return -1;
	return lock.l_pid;
}

static int stop_other_agent(void)
{
	int fd = open_state("lock", O_RDWR);
	double deadline = now() + STOP_SECONDS;
	pid_t holder = lock_holder(fd);

	if (holder < 0)
		return puts("nothing is running") < 0;
	if (!holder)
		die("it runs outside this container; give the --container that started it");
	if (kill(holder, SIGTERM))
		die("cannot stop process %d: %s", holder, strerror(errno));
	while (lock_holder(fd) >= 0) {
		if (now() > deadline)
			die("process %d does not stop", holder);
		pause_for(TICK_SECONDS);
	}
	return puts("stopped") < 0;
}

static void relay_output(struct agent *agent)
{
	char text[16 * KIB];
	ssize_t size = read(agent->output[0], text, sizeof(text));

	if (size <= 0)
		return;
	write_all(agent->log, text, size);
	write_all(STDERR_FILENO, text, size);
}

/* Relays and reaps for a moment. Gives whether there is input to read. */
static bool tick(struct agent *agent, int input)
{
	struct pollfd fds[] = { { agent->output[0], POLLIN, 0 },
				{ input, POLLIN, 0 },
				{ agent->child ? agent->child_end : -1, POLLIN,
				  0 } };

	poll(fds, ARRAY_SIZE(fds), (int)(TICK_SECONDS * 1000));
	if (fds[0].revents)
		relay_output(agent);
	if (reap_children(agent->child, &agent->status)) {
		close(agent->child_end);
		agent->child = 0;
	}
	return fds[1].revents;
}

static size_t signal_descendants(int number)
{
	void *mark = scratch_mark();
	struct list processes = process_ids();
	size_t count = 0;

	for (size_t i = 0; i < processes.count; i++)
		if (is_descendant(atoi(processes.item[i])))
			count += kill(atoi(processes.item[i]), number) == 0;
	scratch_release(mark);
	return count;
}

static void stop_everything(struct agent *agent)
{
	double start = now();

	signal_descendants(SIGTERM);
	while (signal_descendants(now() - start > GRACE_SECONDS ? SIGKILL :
								  0) &&
	       now() - start < 2 * GRACE_SECONDS)
		tick(agent, -1);
}

static json_object *refusal(const char *reason)
{
	json_object *reply = json_object_new_object();

	put_text(reply, "error", reason);
	return reply;
}

static json_object *prepare(struct agent *agent, json_object *order)
{
	const char *interface = get_text(order, "interface"),
		   *wrapper = get_text(order, "wrapper");
	const struct device *device = need_device(get_text(order, "device"));
	struct list environment = get_words(order, "environment"),
		    ports = get_words(order, "ports");
	const char *address = setup_address(device, interface);
	json_object *reply;

	if (!address)
		return refusal(format("%s has no IPv4 address",
				      setup_interface(device, interface) ?:
					      "this host"));
	for (size_t i = 0; i < ports.count; i++) {
		int taken = port_is_listening(atoi(ports.item[i]));

		if (taken < 0)
			return refusal(format(
				"the kernel does not list the ports in use (sock_diag: %s)",
				strerror(errno)));
		if (taken)
			return refusal(format(
				"port %s is in use; stop what has it, or choose another with --ray-port or vLLM's --port",
				ports.item[i]));
	}
	agent->settings = node_settings(device, interface);
	export_settings(&agent->settings.common);
	export_settings(&agent->settings.names);
	export_settings(&agent->settings.numbers);
	export_settings(&environment);
	if (wrapper)
		setenv("PATH",
		       format("%s/bin:%s", wrapper, getenv("PATH") ?: ""), 1);
	if (!find_program("ray"))
		return refusal(
			"ray is not on the PATH that SSH gives; name its environment with --wrapper");
	reply = json_object_new_object();
	put_text(reply, "address", address);
	put_text(reply, "log", state_path("log"));
	return reply;
}

static void withdraw(const struct list *settings)
{
	for (size_t i = 0; i < settings->count; i++)
		if (starts_with(settings->item[i], "NCCL_") ||
		    starts_with(settings->item[i], "UCX_"))
			unsetenv(split(settings->item[i], "=").item[0]);
}

/* Gives NULL if the orders have ended meanwhile. */
static json_object *run(struct agent *agent, json_object *order)
{
	struct list words = get_words(order, "run");
	int port = get_whole(order, "until_port");
	json_object *reply;
	pid_t child;

	/*
	 * vLLM copies its own NCCL_* and UCX_* to every worker, over the right
	 * ones that each has from its node's Ray.
	 */
	if (get_flag(order, "driver")) {
		withdraw(&agent->settings.names);
		withdraw(&agent->settings.numbers);
	}
	if (!words.count)
		return refusal("there is nothing to run");
	if (get_flag(order, "quiet")) {
		reply = json_object_new_object();
		put_text(reply, "output",
			 capture(words.item, STOP_SECONDS).output);
		return reply;
	}
	if (same(words.item[0], "tbv"))
		words.item[0] = format("/proc/%d/exe", getpid());
	child = spawn(words.item, -1, agent->output[1], agent->output[1], true);
	if (child < 0)
		return refusal(format("cannot run %s: %s", words.item[0],
				      strerror(errno)));
	agent->child = child;
	agent->child_end = open_child(child);
	for (bool serving = false; agent->child && !serving;) {
		void *mark = scratch_mark();

		if (tick(agent, STDIN_FILENO) || stop_signal)
			return NULL;
		serving = port > 0 && port_is_listening(port) == 1;
		scratch_release(mark);
	}
	for (int i = 0; i < 16 && wait_readable(agent->output[0], 0); i++)
		relay_output(agent);
	reply = json_object_new_object();
	put_whole(reply, "status", agent->child ? -1 : agent->status);
	return reply;
}

static bool head_has_gone(const char *head, int port)
{
	void *mark = scratch_mark();
	int fd = tcp_connect(head, port, HEAD_CHECK_SECONDS);
	bool refused = fd < 0 && errno == ECONNREFUSED;

	if (fd >= 0)
		close(fd);
	scratch_release(mark);
	return refused;
}

/* The head lasts as long as vLLM, and a worker as long as the head's Ray. */
static void live_detached(struct agent *agent, json_object *order)
{
	const char *head = get_text(order, "head");
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	double next_check = 0;

	send_message(STDOUT_FILENO, json_object_new_object());
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && nothing >= 0; fd++)
		dup2(nothing, fd);
	close(agent->session);
	while (!stop_signal && (head || agent->child)) {
		tick(agent, -1);
		if (!head || now() < next_check)
			continue;
		if (head_has_gone(head, get_whole(order, "port")))
			return;
		next_check = now() + HEAD_CHECK_SECONDS;
	}
}

static void take_orders(struct agent *agent)
{
	for (bool more = true; more && !stop_signal;) {
		json_object *order, *reply = NULL;

		if (!tick(agent, STDIN_FILENO))
			continue;
		order = receive_message(STDIN_FILENO, STOP_SECONDS);
		if (get_flag(order, "prepare"))
			reply = prepare(agent, order);
		else if (get_flag(order, "detach"))
			live_detached(agent, order);
		else if (order)
			reply = run(agent, order);
		json_object_put(order);
		more = reply && send_message(STDOUT_FILENO, reply);
	}
}

/* Gives the child a descriptor whose closing lets the parent, and so SSH, end. */
static int leave_session(void)
{
	int session[2];
	pid_t child;
	char byte;

	if (pipe2(session, O_CLOEXEC) || (child = fork()) < 0)
		die("cannot fork: %s", strerror(errno));
	close(session[child ? 1 : 0]);
	if (child)
		exit(read(session[0], &byte, 1) != 0);
	setsid();
	return session[1];
}

int agent_main(int argc, char **argv)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct agent agent = {};
	bool stop = false;
	const struct option_spec options[] = {
		FLAG("stop", &stop, "stop the agent that runs on this host"),
		{},
	};

	parse_options(argc, argv, options);
	if (stop)
		return stop_other_agent();
	agent.session = leave_session();
	if (fcntl(open_state("lock", O_RDWR), F_SETLK, &lock))
		die("tbv vllm already runs here; end it with --stop");
	agent.log = open_state("log", O_WRONLY | O_TRUNC);
	if (pipe2(agent.output, O_CLOEXEC))
		die("cannot create a pipe: %s", strerror(errno));
	signal(SIGPIPE, SIG_IGN);
	catch_stop_signals();
	adopt_orphans();
	take_orders(&agent);
	stop_everything(&agent);
	return EXIT_SUCCESS;
}
