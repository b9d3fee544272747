// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pinned pages count against memlock, and queues against the memory cgroup. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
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
	write_file(CGROUPS "/cgroup.subtree_control", "+memory");
	if (mkdir(CGROUPS "/verbs-test", 0755))
		CHECK_EQ(errno, EEXIST);
	write_file(CGROUPS "/verbs-test/cgroup.procs", "0");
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

	write_file(CGROUPS "/cgroup.procs", "0");
	MUST(rmdir(CGROUPS "/verbs-test"));
}
