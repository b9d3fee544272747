// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pinned pages count against memlock, and queues and objects against cgroups. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../test.h"

#define NOBODY 65534
#define CGROUPS "/sys/fs/cgroup"

static long long pinned_bytes(void)
{
	return read_number("/proc/self/status", "VmPin:") * KIB;
}

TEST(accounting, memlock)
{
	const struct rlimit limit = { 8 * MIB, 8 * MIB };
	const size_t fits = 6400 * KIB;
	uint8_t *data = memory_alloc(16 * MIB);
	struct endpoint *ep;

	/* Root is not held to the limit. */
	MUST(setrlimit(RLIMIT_MEMLOCK, &limit));
	MUST(setuid(NOBODY));
	device_open();

	REFUSED(ibv_reg_mr(device.pd, data, 16 * MIB, FULL_ACCESS), ENOMEM);
	CHECK_EQ(pinned_bytes(), 0);
	ep = endpoint_connect(CONFIG(.size = fits, .depth = 4096));
	CHECK_EQ(pinned_bytes(), fits);
	REFUSED(ibv_reg_mr(device.pd, data, 2 * MIB, FULL_ACCESS), ENOMEM);
	expect_delivery(ep, fits - 9000, 9000);
	peer_sync();
	endpoint_destroy(ep);
	CHECK_EQ(pinned_bytes(), 0);
}

TEST(accounting, memory_that_cannot_be_pinned)
{
	uint8_t *data = memory_alloc(MIB);

	MUST(mprotect(data, MIB / 2, PROT_READ));
	REFUSED(ibv_reg_mr(device.pd, data, MIB, FULL_ACCESS), EFAULT);
	MUST(munmap(data + MIB / 2, 4 * KIB));
	REFUSED(ibv_reg_mr(device.pd, data, MIB, 0), EFAULT);
	CHECK_EQ(pinned_bytes(), 0);
}

static void write_file(const char *path, const char *text)
{
	FILE *file = MADE(fopen(path, "w"));

	fputs(text, file);
	MUST(fclose(file));
}

static long long bytes_pinned_by_all(void)
{
	write_file("/proc/sys/vm/stat_refresh", "1");
	return (read_number("/proc/vmstat", "nr_foll_pin_acquired ") -
		read_number("/proc/vmstat", "nr_foll_pin_released ")) *
	       getpagesize();
}

TEST(accounting, exit_unpins)
{
	const long long size = 4 * MIB;
	long long before;
	pid_t child;
	int status;

	if (!is_client)
		return;
	before = bytes_pinned_by_all();
	child = fork();
	CHECK(child >= 0);
	if (!child) {
		/* A context of its own, which nothing keeps open after it. */
		device_open();
		memory_register(memory_alloc(size), size, FULL_ACCESS);
		CHECK_EQ(bytes_pinned_by_all() - before, size);
		_exit(0);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
	CHECK_EQ(bytes_pinned_by_all(), before);
}

static void enter_cgroup(const char *controller)
{
	write_file(CGROUPS "/cgroup.subtree_control", controller);
	if (mkdir(CGROUPS "/verbs-test", 0755))
		CHECK_EQ(errno, EEXIST);
	write_file(CGROUPS "/verbs-test/cgroup.procs", "0");
}

static void leave_cgroup(void)
{
	write_file(CGROUPS "/cgroup.procs", "0");
	MUST(rmdir(CGROUPS "/verbs-test"));
}

TEST(accounting, rdma_cgroup)
{
	const int most = 3;
	char limit[128];

	if (!is_client)
		return;
	enter_cgroup("+rdma");
	snprintf(limit, sizeof(limit), "%s hca_object=%d", options.device,
		 most);
	write_file(CGROUPS "/verbs-test/rdma.max", limit);
	for (int n = 0; n < most; n++)
		MADE(ibv_alloc_pd(device.context));
	REFUSED(ibv_alloc_pd(device.context), EAGAIN);
	/* Linux 6.12 must not lose a cgroup with a limit; see docs/troubleshooting.md. */
	snprintf(limit, sizeof(limit), "%s hca_object=max", options.device);
	write_file(CGROUPS "/verbs-test/rdma.max", limit);
	leave_cgroup();
}

static long long kernel_memory(void)
{
	return read_number(CGROUPS "/verbs-test/memory.stat", "kernel ");
}

static void expect_charge(const char *what, long long *charged, size_t least)
{
	long long now = kernel_memory();

	if (now - *charged < (long long)least)
		fail("%s was charged %lld bytes, less than %zu", what,
		     now - *charged, least);
	*charged = now;
}

/* The sizes are the least that the slots of the mapped queues can take. */
TEST(accounting, memory_cgroup)
{
	const uint32_t depth = 16384;
	struct ibv_srq_init_attr srq = { .attr = { depth, 1, 0 } };
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_RC };
	long long charged;

	if (!is_client)
		return;
	enter_cgroup("+memory");
	charged = kernel_memory();

	qp.send_cq = qp.recv_cq = cq_create(depth);
	expect_charge("a CQ", &charged, depth * sizeof(struct ibv_wc));
	MADE(ibv_create_srq(device.pd, &srq));
	expect_charge("an SRQ", &charged, depth * 56);
	qp.cap = (struct ibv_qp_cap){ .max_send_wr = depth, .max_send_sge = 1 };
	MADE(ibv_create_qp(device.pd, &qp));
	expect_charge("a send queue", &charged, depth * 224);
	qp.cap = (struct ibv_qp_cap){ .max_recv_wr = depth, .max_recv_sge = 1 };
	MADE(ibv_create_qp(device.pd, &qp));
	expect_charge("a receive queue", &charged, depth * 56);
	leave_cgroup();
}

/*
 * With inline data a mapped slot takes 1 KiB, and there are two for each request
 * at this depth. The driver's own copy of a request takes less than one more.
 */
TEST(accounting, send_queue_is_sized_by_its_depth)
{
	const uint32_t depth = 256, count = 16;
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_RC };
	long long before, each;

	if (!is_client)
		return;
	qp.send_cq = qp.recv_cq = cq_create(1);
	enter_cgroup("+memory");
	before = kernel_memory();
	for (uint32_t i = 0; i < count; i++) {
		qp.cap = (struct ibv_qp_cap){ .max_send_wr = depth,
					      .max_inline_data = 64 };
		MADE(ibv_create_qp(device.pd, &qp));
	}
	each = (kernel_memory() - before) / count;
	leave_cgroup();
	if (each < 2 * depth * (long long)KIB ||
	    each > 3 * depth * (long long)KIB)
		fail("a QP of %u requests takes %lld bytes", depth, each);
}
