/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Work requests and completions, as the transport sees them. */
#ifndef TBV_ENGINE_WORK_H
#define TBV_ENGINE_WORK_H

#include "engine/wire.h"

#define TBV_MAX_SGE 32U
#define TBV_MAX_INLINE 512U

enum tbv_op {
	TBV_OP_SEND,
	TBV_OP_WRITE,
	TBV_OP_ATOMIC_WRITE,
	TBV_OP_FLUSH,
	/* These wait for a response. */
	TBV_OP_READ,
	TBV_OP_COMPARE_SWAP,
	TBV_OP_FETCH_ADD,
	/* These never leave the host. */
	TBV_OP_BIND,
	TBV_OP_REGISTER,
	TBV_OP_INVALIDATE,
	/* In completions only. */
	TBV_OP_RECEIVE,
	TBV_OP_RECEIVE_WRITE,
};

static inline bool tbv_op_has_response(enum tbv_op op)
{
	return op >= TBV_OP_READ && op <= TBV_OP_FETCH_ADD;
}

static inline bool tbv_op_is_local(enum tbv_op op)
{
	return op >= TBV_OP_BIND;
}

/* Numbered as the verbs interface numbers them. */
enum tbv_result {
	TBV_SUCCESS = 0,
	TBV_LOCAL_LENGTH_ERROR = 1,
	TBV_LOCAL_OPERATION_ERROR = 2,
	TBV_LOCAL_PROTECTION_ERROR = 4,
	TBV_FLUSHED = 5,
	TBV_BIND_ERROR = 6,
	TBV_BAD_RESPONSE = 7,
	TBV_REMOTE_INVALID_REQUEST = 9,
	TBV_REMOTE_ACCESS_ERROR = 10,
	TBV_REMOTE_OPERATION_ERROR = 11,
	TBV_RETRIES_EXCEEDED = 12,
	TBV_RNR_RETRIES_EXCEEDED = 13,
};

enum tbv_work_flag {
	TBV_WORK_SIGNALED = 1 << 0,
	TBV_WORK_FENCE = 1 << 1,
	/* Those that travel have their value on the wire. */
	TBV_WORK_IMMEDIATE = TBV_PACKET_IMMEDIATE,
	TBV_WORK_INVALIDATE = TBV_PACKET_INVALIDATE,
	TBV_WORK_SOLICITED = TBV_PACKET_SOLICITED,
	TBV_WORK_INLINE = 1 << 5,
	/* A datagram's buffer opens with an IP header of this version. */
	TBV_WORK_IPV4 = 1 << 6,
	TBV_WORK_IPV6 = 1 << 7,
};

#define TBV_WORK_ON_WIRE \
	(TBV_WORK_IMMEDIATE | TBV_WORK_INVALIDATE | TBV_WORK_SOLICITED)

struct tbv_sge {
	u64 addr;
	u32 length;
	u32 key;
};

struct tbv_address {
	struct tbv_route route;
	u8 mac[6];
	bool local;
};

/* Gives the key @new_key a range: of @region_key's memory, for a window. */
struct tbv_key_range {
	u64 addr;
	u64 length;
	u32 region_key;
	u32 mw_key;
	u32 new_key;
	u32 access;
};

/*
 * The host fills all but @done. Unless it sets @result, it vouches that
 * @length is the sum of the SGEs or the number of inline bytes, and that they
 * fit the slot.
 */
struct tbv_send {
	u64 wr_id;
	u8 op;
	u8 flags;
	u8 result;
	u8 sge_count;
	bool done; /* a local request has run, or a response has arrived */
	u32 length;
	u32 immediate; /* or the key to invalidate */
	union {
		struct {
			u64 addr;
			u64 compare_add;
			u64 swap;
			u32 key;
			u32 flush_access;
		} remote;
		struct {
			struct tbv_address address;
			u32 qpn;
			u32 qkey;
		} datagram;
		struct tbv_key_range key_range;
	};
	struct tbv_sge sge[]; /* or the inline bytes */
};

struct tbv_receive {
	u64 wr_id;
	u32 length; /* the sum of the SGEs, or less if that overflows */
	u8 result;
	struct tbv_sge sge[TBV_MAX_SGE];
};

struct tbv_completion {
	u64 wr_id;
	u8 op;
	u8 flags;
	u8 result;
	u32 length;
	u32 immediate;
	u32 src_qpn;
};

#endif
