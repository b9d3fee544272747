// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moves the messages of tbv bench over an RC QP. */
#include "cmd/bench/wire.h"
#include "util/process.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#define QUEUE_DEPTH 128
#define SIGNAL_EVERY 16
#define INLINE_BYTES 64
#define POLLS_PER_YIELD 64
#define POLLS_PER_LOOK (64 * POLLS_PER_YIELD)
#define PSN_MASK 0xffffff

static void *need(void *object, const char *what)
{
	if (!object)
		die("cannot %s: %s; see tbv doctor", what, strerror(errno));
	return object;
}

static void modify_qp(struct bench_end *end, struct ibv_qp_attr *attributes,
		      int mask)
{
	int error = ibv_modify_qp(end->qp, attributes, IBV_QP_STATE | mask);

	if (error)
		die("cannot connect the QP: %s; see tbv doctor --peer",
		    strerror(error));
}

static void register_buffer(struct bench_end *end, size_t least, size_t most)
{
	for (size_t size = most;; size = size / 2 > least ? size / 2 : least) {
		end->buffer = mmap(NULL, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (end->buffer == MAP_FAILED)
			die("cannot allocate %s: %s", byte_size(size),
			    strerror(errno));
		end->buffer_size = size;
		end->region = ibv_reg_mr(end->domain, end->buffer, size,
					 IBV_ACCESS_LOCAL_WRITE |
						 IBV_ACCESS_REMOTE_WRITE);
		if (end->region || size == least)
			break;
		munmap(end->buffer, size);
	}
	need(end->region,
	     format("register %s, for which the memlock limit may be too low",
		    byte_size(least)));
}

void rdma_open(struct bench_end *end, size_t least, size_t most)
{
	struct ibv_qp_attr attributes = { .qp_state = IBV_QPS_INIT,
					  .port_num = end->device->port,
					  .qp_access_flags =
						  IBV_ACCESS_REMOTE_WRITE };
	struct ibv_qp_init_attr wanted = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = QUEUE_DEPTH,
			 .max_recv_wr = 4,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = INLINE_BYTES },
	};

	end->context = need(open_verbs(end->device),
			    format("open %s", end->device->name));
	if (ibv_query_port(end->context, end->device->port, &end->port))
		need(NULL, "query the port");
	end->domain = need(ibv_alloc_pd(end->context),
			   "allocate a protection domain");
	end->cq = need(ibv_create_cq(end->context, 2 * QUEUE_DEPTH, NULL, NULL,
				     0),
		       "create a CQ");
	wanted.send_cq = wanted.recv_cq = end->cq;
	end->qp = ibv_create_qp(end->domain, &wanted);
	if (!end->qp) {
		wanted.cap.max_inline_data = 0;
		end->qp = need(ibv_create_qp(end->domain, &wanted),
			       "create a QP");
	}
	end->inline_size = wanted.cap.max_inline_data;
	end->psn = (uint32_t)getpid() * 2654435761U & PSN_MASK;
	register_buffer(end, least, most);
	modify_qp(end, &attributes,
		  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

void rdma_describe(const struct bench_end *end, json_object *hello)
{
	put_text(hello, "gid", end->device->gid);
	put_whole(hello, "lid", end->port.lid);
	put_whole(hello, "path_mtu", end->port.active_mtu);
	put_whole(hello, "qpn", end->qp->qp_num);
	put_whole(hello, "psn", end->psn);
	put_whole(hello, "rkey", end->region->rkey);
	put_whole(hello, "buffer", (long long)(uintptr_t)end->buffer);
	put_whole(hello, "buffer_size", end->buffer_size);
}

void rdma_connect(struct bench_end *end, json_object *hello)
{
	long long mtu = get_whole(hello, "path_mtu");
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = mtu >= IBV_MTU_256 && mtu < end->port.active_mtu ? mtu : end->port.active_mtu,
		.dest_qp_num = get_whole(hello, "qpn"),
		.rq_psn = get_whole(hello, "psn") & PSN_MASK,
		.sq_psn = end->psn,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = {
			.dlid = get_whole(hello, "lid"),
			.port_num = end->device->port,
			.is_global = !end->device->infiniband,
			.grh = { .sgid_index = end->device->gid_index, .hop_limit = 64,
				 .traffic_class = atoi(getenv("NCCL_IB_TC") ?: "0") },
		},
	};

	if (!same(get_text(hello, "link_layer"), end->device->link_layer))
		die("the peer's port is not %s; choose with --device",
		    end->device->link_layer);
	if (inet_pton(AF_INET6, get_text(hello, "gid") ?: "",
		      &attributes.ah_attr.grh.dgid) != 1 &&
	    !end->device->infiniband)
		die("the peer sent no valid GID");
	end->remote_address = get_whole(hello, "buffer");
	end->remote_key = get_whole(hello, "rkey");
	modify_qp(end, &attributes,
		  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			  IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			  IBV_QP_MIN_RNR_TIMER);
	attributes.qp_state = IBV_QPS_RTS;
	modify_qp(end, &attributes,
		  IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			  IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

void rdma_close(struct bench_end *end)
{
	ibv_destroy_qp(end->qp);
	ibv_dereg_mr(end->region);
	ibv_destroy_cq(end->cq);
	ibv_dealloc_pd(end->domain);
	ibv_close_device(end->context);
}

static void check_patience(const struct bench_end *end, double *deadline)
{
	char byte;

	if (!*deadline)
		*deadline = now() + end->patience;
	if (recv(end->control, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 0)
		die("the other side has left");
	if (now() > *deadline)
		die("RDMA made no progress for %d s; see tbv doctor --peer",
		    end->patience);
}

/* A send's ID is the number of requests that its completion retires; a receive's is 0. */
static void await_completion(struct bench_end *end)
{
	struct ibv_wc done[8];
	double deadline = 0;
	int count;

	for (unsigned int polls = 1;
	     !(count = ibv_poll_cq(end->cq, ARRAY_SIZE(done), done)); polls++) {
		/* A software device may need this CPU. */
		if (polls % POLLS_PER_YIELD == 0)
			sched_yield();
		if (polls % POLLS_PER_LOOK == 0)
			check_patience(end, &deadline);
	}
	if (count < 0)
		die("cannot poll the CQ");
	for (int i = 0; i < count; i++) {
		if (done[i].status != IBV_WC_SUCCESS)
			die("RDMA failed: %s; see tbv doctor --peer",
			    ibv_wc_status_str(done[i].status));
		end->sends_pending -= done[i].wr_id;
		end->receives_done += !done[i].wr_id;
	}
}

static struct ibv_sge piece(const struct bench_end *end, size_t offset,
			    size_t size)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer + offset, size,
				 end->region->lkey };
}

/* Posts @count requests for consecutive messages with one doorbell. */
static void post(struct bench_end *end, enum ibv_wr_opcode opcode,
		 size_t offset, size_t size, unsigned int count)
{
	struct ibv_send_wr requests[SIGNAL_EVERY], *refused;
	struct ibv_sge pieces[SIGNAL_EVERY];
	int error;

	while (end->sends_pending + count > QUEUE_DEPTH)
		await_completion(end);
	for (unsigned int i = 0; i < count; i++, offset += size) {
		bool last = i + 1 == count;

		pieces[i] = piece(end, offset, size);
		requests[i] = (struct ibv_send_wr){
			.wr_id = count,
			.next = last ? NULL : &requests[i + 1],
			.sg_list = &pieces[i],
			.num_sge = 1,
			.opcode = opcode,
			.send_flags = (last ? IBV_SEND_SIGNALED : 0) |
				      (size <= end->inline_size ?
					       IBV_SEND_INLINE :
					       0),
			.wr.rdma = { end->remote_address + end->remote_shift +
					     offset,
				     end->remote_key },
		};
	}
	error = ibv_post_send(end->qp, requests, &refused);
	if (error)
		die("cannot post a request: %s", strerror(error));
	end->sends_pending += count;
}

static void rdma_expect(struct bench_end *end, size_t offset, size_t size)
{
	struct ibv_sge room = piece(end, offset, size);
	struct ibv_recv_wr request = { .sg_list = &room, .num_sge = 1 },
			   *refused;
	int error = ibv_post_recv(end->qp, &request, &refused);

	if (error)
		die("cannot post a receive: %s", strerror(error));
}

static void rdma_send(struct bench_end *end, size_t offset, size_t size)
{
	post(end, IBV_WR_SEND, offset, size, 1);
}

static void rdma_receive(struct bench_end *end, size_t offset, size_t size)
{
	(void)offset;
	(void)size;
	while (!end->receives_done)
		await_completion(end);
	end->receives_done--;
}

static void rdma_settle(struct bench_end *end)
{
	while (end->sends_pending)
		await_completion(end);
}

static void rdma_push(struct bench_end *end, size_t size, size_t count)
{
	for (size_t sent = 0; sent < count; sent += SIGNAL_EVERY)
		post(end, IBV_WR_RDMA_WRITE, sent * size, size,
		     count - sent < SIGNAL_EVERY ? count - sent : SIGNAL_EVERY);
	rdma_settle(end);
}

const struct wire rdma_wire = {
	.name = "rdma",
	.expect = rdma_expect,
	.send = rdma_send,
	.receive = rdma_receive,
	.settle = rdma_settle,
	.push = rdma_push,
};
