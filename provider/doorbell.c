// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells the module of new requests. include/tbv-abi.h has the protocol. */

#include <sys/syscall.h>
#include <unistd.h>

#include "include/tbv-abi.h"
#include "provider.h"

static struct tbv_doorbell *doorbell_of(const struct tbv_qp *qp)
{
	return (struct tbv_doorbell *)qp->sq.shared;
}

bool tbv_has_failed(const struct tbv_qp *qp)
{
	return __atomic_load_n(&doorbell_of(qp)->failed, __ATOMIC_RELAXED);
}

/*
 * A thread can be cancelled in write(). It would then keep a queue's lock for good,
 * or leave its requests with no doorbell.
 */
bool tbv_write_command(struct ibv_context *context, const void *command,
		       size_t size)
{
	return syscall(SYS_write, context->cmd_fd, command, size) >= 0;
}

/* An empty post. libibverbs would wrap it in an ioctl, which takes longer. */
int tbv_call_kernel(struct tbv_qp *qp)
{
	struct ibv_qp *ibqp = &qp->verbs.qp;
	struct ib_uverbs_post_send_resp response;
	struct ibv_post_send command = {
		.hdr.command = IB_USER_VERBS_CMD_POST_SEND,
		.hdr.in_words = sizeof(command) / 4,
		.hdr.out_words = sizeof(response) / 4,
		.response = (uintptr_t)&response,
		.qp_handle = ibqp->handle,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};
	struct ibv_send_wr *none;

	if (tbv_write_command(ibqp->context, &command, sizeof(command)))
		return 0;
	/* Only the ioctl serves a process whose credentials have changed. */
	return errno == EACCES ? ibv_cmd_post_send(ibqp, NULL, &none) : errno;
}

/* Locks the send queue, also when it returns an error. */
int tbv_send_start(struct tbv_qp *qp)
{
	tbv_ring_lock(&qp->sq);
	if (qp->verbs.qp.state < IBV_QPS_RTS && !tbv_has_failed(qp))
		return EINVAL;
	return 0;
}

/* Posts the slots before @end, if there are any, and unlocks. */
int tbv_send_finish(struct tbv_qp *qp, uint32_t end)
{
	struct tbv_doorbell *doorbell = doorbell_of(qp);
	bool seen = true;

	if (end != qp->sq.index) {
		tbv_ring_produce(&qp->sq, end);
		/* Both pair with the barrier in the module's dismiss(). */
		__atomic_fetch_add(&doorbell->rings, 1, __ATOMIC_SEQ_CST);
		seen = __atomic_load_n(&doorbell->watched, __ATOMIC_SEQ_CST);
	}
	tbv_ring_unlock(&qp->sq);
	return seen ? 0 : tbv_call_kernel(qp);
}
