// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Preloaded into "perftest -R", so that each connect waits for its listen.
 *
 * perftest listens a second time after its hand-shake, and nothing makes the
 * client wait for that. A real server is always in time; an emulated one may
 * not be, and then the client is rejected and crashes, on any device.
 */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void meet_other_host(void)
{
	char *command[] = { "labctl", "sync", "cm-listens", NULL };
	int status;
	pid_t pid;

	if (posix_spawnp(&pid, command[0], NULL, NULL, command, environ) ||
	    waitpid(pid, &status, 0) < 0 || status)
		abort();
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	typeof(rdma_listen) *next = dlsym(RTLD_NEXT, __func__);
	int result = next(id, backlog);

	if (!result)
		meet_other_host();
	return result;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	typeof(rdma_connect) *next = dlsym(RTLD_NEXT, __func__);

	meet_other_host();
	return next(id, conn_param);
}
