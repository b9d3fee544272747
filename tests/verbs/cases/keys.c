// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a bad key, range or right does: the right error, and no changed byte. */
#include "../test.h"

/* Regions lie in the middle of the buffer, and requests take several frames. */
#define START (16 * KIB)
#define LENGTH (20 * KIB)

enum flaw {
	WRONG_KEY,
	WRONG_LOW_BYTE,
	ZERO_KEY,
	OTHER_DOMAIN,
	DEREGISTERED,
	PAST_THE_END,
	BEFORE_THE_START,
	WRAPPING,
	MISSING_RIGHT,
	FLAWS,
};

struct attempt {
	const char *name;
	enum ibv_wr_opcode opcode;
	int right;
	size_t length;
};

struct target {
	uint64_t address;
	uint64_t key;
};

static const char *const flaw_names[FLAWS] = {
	"a wrong key",
	"a wrong low key byte",
	"key 0",
	"a key of another domain",
	"a deregistered key",
	"a range past the end",
	"a range before the start",
	"a range that wraps",
	"a missing right",
};

static const struct attempt writing = { "WRITE", IBV_WR_RDMA_WRITE,
					IBV_ACCESS_REMOTE_WRITE, LENGTH };
static const struct attempt reading = { "READ", IBV_WR_RDMA_READ,
					IBV_ACCESS_REMOTE_READ, LENGTH };
static const struct attempt adding = { "FETCH_ADD", IBV_WR_ATOMIC_FETCH_AND_ADD,
				       IBV_ACCESS_REMOTE_ATOMIC, 8 };

static struct target flawed_target(struct endpoint *ep, enum flaw flaw,
				   int access_if_missing, size_t length,
				   bool remote)
{
	struct ibv_pd *pd = flaw == OTHER_DOMAIN ?
				    MADE(ibv_alloc_pd(device.context)) :
				    device.pd;
	int access = flaw == MISSING_RIGHT ? access_if_missing : FULL_ACCESS;
	struct ibv_mr *mr =
		MADE(ibv_reg_mr(pd, ep->data + START, length, access));
	struct target target = { (uintptr_t)mr->addr,
				 remote ? mr->rkey : mr->lkey };
	/* The least that an aligned atomic operation can be off by. */
	size_t slip = length == 8 ? 8 : 1;

	if (flaw == WRONG_KEY)
		target.key ^= 0x40404000;
	else if (flaw == WRONG_LOW_BYTE)
		target.key ^= 1;
	else if (flaw == ZERO_KEY)
		target.key = 0;
	else if (flaw == DEREGISTERED)
		MUST(ibv_dereg_mr(mr));
	else if (flaw == PAST_THE_END)
		target.address += slip;
	else if (flaw == BEFORE_THE_START)
		target.address -= slip;
	else if (flaw == WRAPPING)
		target.address = -(uint64_t)8;
	return target;
}

/* Gives the side that has the data a pattern; the other side's stays blank. */
static bool prepare_data(struct endpoint *ep, const struct attempt *attempt)
{
	bool has_data = is_client != (attempt->opcode == IBV_WR_RDMA_READ ||
				      attempt->length == 8);

	if (has_data)
		fill(ep, 0, ep->config.size);
	return has_data;
}

static void check_unchanged(struct endpoint *ep, bool has_data)
{
	peer_sync();
	if (has_data)
		expect_data(ep, 0, ep->config.size);
	else
		expect_blank(ep, 0, ep->config.size);
}

/* Posts @work and a good WRITE behind it, which must be flushed unsent. */
static void post_doomed(struct endpoint *ep, struct work *work,
			enum ibv_wc_status status)
{
	struct work follower;

	work_init(&follower, ep, IBV_WR_RDMA_WRITE, 0, KIB);
	work->wr.next = &follower.wr;
	work->wr.send_flags = 0;
	MUST(try_post(ep, &work->wr));
	work->wr.next = NULL;
	CHECK_EQ(expect_completion(ep->send_cq, status).wr_id, START);
	expect_completion(ep->send_cq, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(qp_state(ep->qp), IBV_QPS_ERR);
}

static void try_remote_flaws(const struct attempt *attempt)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	bool has_data = prepare_data(ep, attempt);

	for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
		struct target target;
		struct work work;

		step("%s with %s", attempt->name, flaw_names[flaw]);
		target = flawed_target(ep, flaw, FULL_ACCESS & ~attempt->right,
				       attempt->length, true);
		peer_swap(&target, &target, sizeof(target));
		if (is_client) {
			work_init(&work, ep, attempt->opcode, START,
				  attempt->length);
			work_aim(&work, target.address, target.key);
			post_doomed(ep, &work, IBV_WC_REM_ACCESS_ERR);
		} else {
			expect_event(IBV_EVENT_QP_ACCESS_ERR, ep->qp);
			CHECK_EQ(qp_state(ep->qp), IBV_QPS_ERR);
		}
		check_unchanged(ep, has_data);
		endpoint_reconnect(ep);
	}
}

TEST(keys, remote_write)
{
	try_remote_flaws(&writing);
}

TEST(keys, remote_read)
{
	try_remote_flaws(&reading);
}

TEST(keys, remote_atomic)
{
	try_remote_flaws(&adding);
}

static void try_local_flaws(const struct attempt *attempt, enum flaw end)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	bool has_data = prepare_data(ep, attempt);

	for (enum flaw flaw = 0; flaw < end; flaw++) {
		struct target target;
		struct work work;

		step("%s with %s", attempt->name, flaw_names[flaw]);
		if (is_client) {
			target = flawed_target(ep, flaw, 0, LENGTH, false);
			work_init(&work, ep, attempt->opcode, START, LENGTH);
			work.sge.addr = target.address;
			work.sge.lkey = target.key;
			work.wr.send_flags = 0;
			MUST(try_post(ep, &work.wr));
			expect_completion(ep->send_cq, IBV_WC_LOC_PROT_ERR);
			CHECK_EQ(qp_state(ep->qp), IBV_QPS_ERR);
		}
		check_unchanged(ep, has_data);
		endpoint_reconnect(ep);
	}
}

TEST(keys, local_source)
{
	/* Every region may be read locally. */
	try_local_flaws(&writing, MISSING_RIGHT);
}

TEST(keys, local_destination)
{
	try_local_flaws(&reading, FLAWS);
}

TEST(keys, receive_buffer)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	bool has_data = prepare_data(ep, &writing);

	for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
		struct target target;
		struct ibv_sge sge;

		step("a receive with %s", flaw_names[flaw]);
		if (is_client) {
			post(ep, IBV_WR_SEND, START, LENGTH);
			expect_completion(ep->send_cq, IBV_WC_REM_OP_ERR);
		} else {
			target = flawed_target(ep, flaw, 0, LENGTH, false);
			sge = (struct ibv_sge){ target.address, LENGTH,
						target.key };
			MUST(try_post_receive(ep, 0, &sge, 1));
			expect_completion(ep->recv_cq, IBV_WC_LOC_PROT_ERR);
		}
		check_unchanged(ep, has_data);
		endpoint_reconnect(ep);
	}
}

static void try_denied_by_qp(const struct attempt *attempt)
{
	struct endpoint *ep =
		endpoint_connect(CONFIG(.denied = attempt->right));
	bool has_data = prepare_data(ep, attempt);

	step("%s", attempt->name);
	if (is_client) {
		enum ibv_wc_status status;

		/* The specification allows both, and cards differ. */
		post(ep, attempt->opcode, START, attempt->length);
		status = cq_wait(ep->send_cq).status;
		CHECK(status == IBV_WC_REM_ACCESS_ERR ||
		      status == IBV_WC_REM_INV_REQ_ERR);
	}
	check_unchanged(ep, has_data);
}

TEST(keys, right_missing_from_the_qp)
{
	try_denied_by_qp(&writing);
	try_denied_by_qp(&reading);
	try_denied_by_qp(&adding);
}

TEST(keys, are_random_and_never_zero)
{
	uint8_t *data = memory_alloc(KIB);
	uint32_t previous = 0, changed = 0;
	int neighbours = 0;

	for (int i = 0; i < 64; i++) {
		struct ibv_mr *mr = memory_register(data, KIB, FULL_ACCESS);
		uint32_t index = mr->rkey >> 8;

		CHECK(mr->rkey && mr->lkey);
		neighbours += index - previous + 16 <= 32;
		changed |= i ? index ^ previous : 0;
		previous = index;
	}
	CHECK(neighbours < 4);
	CHECK(__builtin_popcount(changed) >= 20);
}
