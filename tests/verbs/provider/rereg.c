// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Re-registration. The server changes its region, and the client writes to it. */
#include <sys/mman.h>

#include "tests/verbs/test.h"

#define HALF (32 * KIB)
#define LENGTH ((size_t)9000)
#define MOVE IBV_REREG_MR_CHANGE_TRANSLATION
#define RIGHTS IBV_REREG_MR_CHANGE_ACCESS

static int change(struct endpoint *ep, int flags, struct ibv_pd *pd,
		  void *start, size_t length, int access)
{
	return is_client ?
		       0 :
		       ibv_rereg_mr(ep->mr, flags, pd, start, length, access);
}

/* Uses the key that the region had at first. The QP is usable afterwards. */
static void try_write(struct endpoint *ep, size_t offset, bool allowed)
{
	struct address first = ep->remote;

	step("a WRITE at %zu that is %s", offset,
	     allowed ? "allowed" : "refused");
	peer_sync();
	if (is_client) {
		fill(ep, offset, LENGTH);
		post(ep, IBV_WR_RDMA_WRITE, offset, LENGTH);
		expect_completion(ep->send_cq, allowed ? IBV_WC_SUCCESS :
							 IBV_WC_REM_ACCESS_ERR);
	}
	peer_sync();
	if (allowed) {
		expect_data(ep, offset, LENGTH);
		return;
	}
	if (!is_client)
		expect_blank(ep, offset, LENGTH);
	endpoint_reconnect(ep);
	ep->remote = first;
}

TEST(rereg, translation)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.size = 2 * HALF));

	MUST(change(ep, MOVE, NULL, ep->data + HALF + 1, LENGTH, 0));
	try_write(ep, 0, false);
	try_write(ep, HALF + 2, false);
	try_write(ep, HALF + 1, true);
}

TEST(rereg, rights)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	MUST(change(ep, RIGHTS, NULL, NULL, 0, IBV_ACCESS_REMOTE_READ));
	try_write(ep, 0, false);
	MUST(change(ep, RIGHTS, NULL, NULL, 0, FULL_ACCESS));
	try_write(ep, 0, true);
}

/* Memory that was never written is one page that all processes share. */
TEST(rereg, pins_anew_for_writing)
{
	struct endpoint *ep = endpoint_create(CONFIG(.size = HALF));

	if (!is_client) {
		MUST(ibv_dereg_mr(ep->mr));
		MUST(madvise(ep->data, HALF, MADV_DONTNEED));
		ep->mr = memory_register(ep->data, HALF, 0);
	}
	endpoint_introduce(ep);
	endpoint_advance(ep, IBV_QPS_RTS);
	MUST(change(ep, RIGHTS, NULL, NULL, 0, FULL_ACCESS));
	try_write(ep, 100, true);
	CHECK_EQ(ep->data[HALF - 1], is_client ? BLANK : 0);
}

TEST(rereg, domain)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	struct ibv_pd *other = MADE(ibv_alloc_pd(device.context));

	MUST(change(ep, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0));
	try_write(ep, 0, false);
	if (!is_client)
		CHECK_EQ(ibv_dealloc_pd(other), EBUSY);
	MUST(change(ep, IBV_REREG_MR_CHANGE_PD, device.pd, NULL, 0, 0));
	MUST(ibv_dealloc_pd(other));
	try_write(ep, 0, true);
}

static void expect_refusal(struct endpoint *ep, void *start, int error)
{
	CHECK_EQ(change(ep, MOVE, NULL, start, KIB, 0), IBV_REREG_MR_ERR_CMD);
	CHECK_EQ(errno, error);
}

TEST(rereg, refusal_changes_nothing)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	struct ibv_mw *window = MADE(ibv_alloc_mw(device.pd, IBV_MW_TYPE_1));
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { ep->mr, (uintptr_t)ep->data, KIB,
			       REMOTE_ACCESS },
	};
	uint8_t *read_only = memory_alloc(KIB);

	if (!is_client) {
		MUST(mprotect(read_only, KIB, PROT_READ));
		expect_refusal(ep, read_only, EFAULT);
		MUST(ibv_bind_mw(ep->qp, window, &bind));
		expect_sent(ep, 0);
		expect_refusal(ep, ep->data, EBUSY);
	}
	try_write(ep, HALF, true);
}

/* Each change frees the table of pages that the last frame went through. */
TEST(rereg, under_traffic)
{
	const size_t size = 256 * KIB, writes = 8;
	struct endpoint *ep = endpoint_connect(CONFIG(.size = size));
	struct ibv_wc wc;

	if (is_client) {
		fill(ep, 0, size);
		peer_sync();
		for (size_t n = 0; n < writes; n++)
			post(ep, IBV_WR_RDMA_WRITE, 0, size);
		post(ep, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0);
		for (size_t n = 0; n <= writes; n++)
			expect_sent(ep, 0);
		return;
	}
	MUST(try_post_receive(ep, 0, NULL, 0));
	peer_sync();
	do
		MUST(change(ep, MOVE, NULL, ep->data, size, 0));
	while (!ibv_poll_cq(ep->recv_cq, 1, &wc));
	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	expect_data(ep, 0, size);
}
