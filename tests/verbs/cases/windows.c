// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Memory windows and invalidation. The server binds, the client writes. */
#include "../test.h"

#define START ((size_t)5000)
#define LENGTH ((size_t)10000)

struct window {
	struct endpoint *ep;
	/* The whole buffer, with no remote right of its own. */
	struct ibv_mr *mr;
	struct ibv_mw *mw;
	/* The server's key and the address that names START, on both sides. */
	uint32_t key;
	uint64_t address;
};

static struct window window_create(enum ibv_mw_type type)
{
	struct window window = { .ep = endpoint_connect(CONFIG()) };

	window.mr =
		memory_register(window.ep->data, window.ep->config.size,
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	window.mw = MADE(ibv_alloc_mw(device.pd, type));
	window.key = window.mw->rkey;
	window.address = window.ep->remote.memory + START;
	return window;
}

static struct ibv_wc post_bind(struct window *window, size_t length, int access)
{
	struct endpoint *ep = window->ep;
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { window->mr, (uintptr_t)ep->data + START, length,
			       access },
	};
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { window->mw, ibv_inc_rkey(window->key),
			     bind.bind_info },
	};

	if (window->mw->type == IBV_MW_TYPE_1)
		MUST(ibv_bind_mw(ep->qp, window->mw, &bind));
	else
		MUST(try_post(ep, &wr));
	window->key = wr.bind_mw.rkey;
	window->mw->rkey = window->key;
	return cq_wait(ep->send_cq);
}

static void window_bind(struct window *window, size_t length, int access)
{
	uint32_t theirs;

	peer_sync();
	if (!is_client) {
		struct ibv_wc wc = post_bind(window, length, access);

		CHECK_EQ(wc.status, IBV_WC_SUCCESS);
		CHECK_EQ(wc.opcode, IBV_WC_BIND_MW);
	}
	peer_swap(&window->key, &theirs, sizeof(theirs));
	if (is_client)
		window->key = theirs;
}

/* Writes through the window on @ep, which is usable again afterwards. */
static void write_through(const struct window *window, struct endpoint *ep,
			  size_t length, enum ibv_wc_status status)
{
	struct work work;

	memset(window->ep->data, BLANK, window->ep->config.size);
	peer_sync();
	if (is_client) {
		fill(ep, START, length);
		work_init(&work, ep, IBV_WR_RDMA_WRITE, START, length);
		work_aim(&work, window->address, window->key);
		MUST(try_post(ep, &work.wr));
		check_completion(ep->send_cq, status);
	}
	peer_sync();
	if (!is_client && status == IBV_WC_SUCCESS)
		pattern_check(window->ep->data + START, length, START);
	else if (!is_client)
		blank_check(window->ep->data, window->ep->config.size);
	if (status != IBV_WC_SUCCESS)
		endpoint_reconnect(ep);
}

#define expect_open(window, ep) \
	HERE(write_through(window, ep, LENGTH, IBV_WC_SUCCESS))
#define expect_shut(window, ep, length) \
	HERE(write_through(window, ep, length, IBV_WC_REM_ACCESS_ERR))

TEST(windows, type_1)
{
	struct window window = window_create(IBV_MW_TYPE_1), stale;
	struct endpoint *other = endpoint_connect(CONFIG());

	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_WRITE);
	expect_open(&window, window.ep);
	expect_open(&window, other);
	expect_shut(&window, other, LENGTH + 1);
	if (!is_client)
		CHECK(ibv_dereg_mr(window.mr) != 0);

	stale = window;
	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_WRITE);
	expect_shut(&stale, other, 1);
	expect_open(&window, other);

	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_READ);
	expect_shut(&window, other, 1);
	window_bind(&window, 0, IBV_ACCESS_REMOTE_WRITE);
	expect_shut(&window, other, 1);
	MUST(ibv_dereg_mr(window.mr));
}

TEST(windows, type_2_belongs_to_its_qp)
{
	struct window window = window_create(IBV_MW_TYPE_2);

	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_WRITE);
	expect_shut(&window, endpoint_connect(CONFIG()), 1);
	expect_open(&window, window.ep);
	expect_shut(&window, window.ep, LENGTH + 1);
}

TEST(windows, zero_based)
{
	struct window window = window_create(IBV_MW_TYPE_2);

	window_bind(&window, LENGTH,
		    IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ZERO_BASED);
	window.address = 0;
	expect_open(&window, window.ep);
}

TEST(windows, local_invalidate)
{
	struct window window = window_create(IBV_MW_TYPE_2);
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_LOCAL_INV,
		.send_flags = IBV_SEND_SIGNALED,
	};

	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_WRITE);
	expect_open(&window, window.ep);
	if (!is_client) {
		wr.invalidate_rkey = window.key;
		MUST(try_post(window.ep, &wr));
		CHECK_EQ(expect_sent(window.ep, 0).opcode, IBV_WC_LOCAL_INV);
	}
	expect_shut(&window, window.ep, 1);
	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_WRITE);
	expect_open(&window, window.ep);
}

static void send_with_invalidate(struct endpoint *ep, uint32_t key)
{
	struct work work;

	work_init(&work, ep, IBV_WR_SEND_WITH_INV, 0, 8);
	work.wr.invalidate_rkey = key;
	MUST(try_post(ep, &work.wr));
}

TEST(windows, send_with_invalidate)
{
	struct window window = window_create(IBV_MW_TYPE_2);
	struct ibv_wc wc;

	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_WRITE);
	expect_open(&window, window.ep);
	if (is_client) {
		send_with_invalidate(window.ep, window.key);
		expect_sent(window.ep, 0);
	} else {
		post_receive(window.ep, 0, 8);
		wc = expect_received(window.ep, 0, 8);
		CHECK(wc.wc_flags & IBV_WC_WITH_INV);
		CHECK_EQ(wc.invalidated_rkey, window.key);
	}
	expect_shut(&window, window.ep, 1);
}

TEST(windows, ordinary_region_cannot_be_invalidated)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	if (is_client) {
		send_with_invalidate(ep, ep->remote.rkey);
		CHECK(cq_wait(ep->send_cq).status != IBV_WC_SUCCESS);
	} else {
		post_receive(ep, 0, 8);
		CHECK(cq_wait(ep->recv_cq).status != IBV_WC_SUCCESS);
	}
	endpoint_reconnect(ep);
	post(ep, IBV_WR_RDMA_WRITE, is_client, 1);
	expect_sent(ep, is_client);
}

TEST(windows, deallocation_shuts)
{
	struct window window = window_create(IBV_MW_TYPE_1);

	window_bind(&window, LENGTH, IBV_ACCESS_REMOTE_WRITE);
	expect_open(&window, window.ep);
	MUST(ibv_dealloc_mw(window.mw));
	expect_shut(&window, window.ep, 1);
}

static void expect_bad_bind(int region_access, size_t length)
{
	struct window window = window_create(IBV_MW_TYPE_2);

	window.mr =
		memory_register(window.ep->data, START + LENGTH, region_access);
	CHECK_EQ(post_bind(&window, length, IBV_ACCESS_REMOTE_WRITE).status,
		 IBV_WC_MW_BIND_ERR);
}

TEST(windows, bad_binds)
{
	step("past the region's end");
	expect_bad_bind(FULL_ACCESS, LENGTH + 1);
	step("a region that allows no window");
	expect_bad_bind(IBV_ACCESS_LOCAL_WRITE, LENGTH);
	step("a region that cannot be written");
	expect_bad_bind(IBV_ACCESS_MW_BIND, LENGTH);
}
