/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What travels on a rail. docs/dev/wire-format.md explains each field. */
#ifndef TBV_ENGINE_WIRE_H
#define TBV_ENGINE_WIRE_H

#include "engine/env.h"

#define TBV_FRAME_SIZE 4096U
/* Data frames that a link may have unacknowledged. */
#define TBV_TX_WINDOW 1024U
#define TBV_MAX_RAILS 16U
/* The live QPs of one host differ in their number modulo this. */
#define TBV_MAX_QPS 16384U
#define TBV_MAX_READS 128U
#define TBV_MAX_MESSAGE (1U << 30)
#define TBV_MAX_DATAGRAM 4096U
#define TBV_MAX_ETHERNET (65U * 1024)
#define TBV_MULTICAST_QPN 0xffffffU
/* That relay for each other. */
#define TBV_MAX_HOSTS 8U

enum tbv_frame_type {
	TBV_FRAME_DATA = 1,
	TBV_FRAME_STATUS,
	TBV_FRAME_ASK, /* a status that wants one back on the same rail */
};

/* One word, so that it can be replaced with one store. */
union tbv_stamp {
	struct {
		__le32 tag;
		__le16 rail_seq;
		u8 type;
		u8 packed; /* the number of packets, or 0 for a lone one */
	};
	__le64 word;
};

/*
 * A packed frame ends in a table, with an entry of 16 bits for each packet: the
 * size of its payload, and its group. Requests are withdrawn by the group.
 */
#define TBV_MAX_PACKETS 64U
#define TBV_MAX_GROUPS 16U
#define TBV_ENTRY_GROUP 4096U

/* One word too, since a frame can be withdrawn while a rail reads it. */
union tbv_seal {
	struct {
		__le16 credit;
		__le16 withdrawn; /* a bit for each group */
		__le32 check;
	};
	__le64 word;
};

struct tbv_link_header {
	union tbv_stamp stamp;
	__le32 seq;
	__le32 ack;
	union tbv_seal seal;
};

struct tbv_rail_report {
	__le32 tag;
	__le16 expected;
	__le16 credit;
	__le64 missed;
};

/* Follows the link header of a status, cut short after @rail_count rails. */
struct tbv_status {
	__le32 losses;
	__le32 rail_count;
	__le64 held[TBV_TX_WINDOW / 64];
	struct tbv_rail_report rails[TBV_MAX_RAILS];
};

enum tbv_packet_op {
	TBV_PACKET_SEND = 1,
	TBV_PACKET_WRITE,
	TBV_PACKET_READ,
	TBV_PACKET_COMPARE_SWAP,
	TBV_PACKET_FETCH_ADD,
	TBV_PACKET_FLUSH,
	TBV_PACKET_RESPONSE,
	TBV_PACKET_REPLIES,
	TBV_PACKET_DATAGRAM,
	TBV_PACKET_ETHERNET,
	TBV_PACKET_MAP,
	TBV_PACKET_PARCELS,
	TBV_PACKET_PROBE,
};

enum tbv_packet_flag {
	TBV_PACKET_FIRST = 1 << 0,
	TBV_PACKET_OPENS = 1 << 1,
	TBV_PACKET_IMMEDIATE = 1 << 2,
	TBV_PACKET_INVALIDATE = 1 << 3,
	TBV_PACKET_SOLICITED = 1 << 4,
	TBV_PACKET_AWAITED = 1 << 5,
	TBV_PACKET_HAS_ACK = 1 << 6,
	TBV_PACKET_UNRELIABLE = 1 << 7,
};

/* Follows the link header of a data frame. */
struct tbv_packet {
	u8 op;
	u8 flags;
	__le16 run;
	__le32 dst_qpn;
	__le32 src_qpn;
	__le32 msn;
	__le32 ack;
	__le32 length;
	__le64 addr;
	__le32 key;
	__le32 immediate;
	u8 payload[];
};

#define TBV_PAYLOAD_SIZE 4032U

struct tbv_atomic_operands {
	__le64 compare_add;
	__le64 swap;
};

enum tbv_verdict {
	TBV_ACCEPTED,
	/* The requester goes on from the reply's request. */
	TBV_READY,
	/* It waits, and probes. */
	TBV_NO_RECEIVE,
	TBV_NOT_READY,
	/* The request has failed. */
	TBV_INVALID,
	TBV_DENIED,
	TBV_BROKEN,
	TBV_ABANDONED,
	TBV_VERDICT_COUNT,
};

/* All requests before @msn were accepted, and @verdict applies to @msn. */
struct tbv_reply {
	__le32 dst_qpn;
	__le32 src_qpn;
	__le32 msn;
	__le16 run;
	u8 verdict;
	u8 detail; /* the RNR timer; with TBV_READY, the responses still owed */
};

/* Opens a datagram: what the receiver needs to make up its IP header. */
struct tbv_route {
	u8 sgid[16];
	u8 dgid[16];
	__le32 flow_label;
	u8 traffic_class;
	u8 hop_limit;
	u8 reserved[2];
};

/* The hosts end at the first GUID that is 0. */
struct tbv_map_wire {
	__le64 hosts[TBV_MAX_HOSTS];
	u8 neighbours[TBV_MAX_HOSTS];
	u8 marks[TBV_MAX_HOSTS];
};

enum tbv_parcel_kind {
	TBV_PARCEL_FRAME = 1,
	TBV_PARCEL_HELLO,
};

/* Opens a parcel, cut short after @host_count hosts. The sender is the first. */
struct tbv_label {
	__le16 length;
	u8 kind;
	u8 host_count;
	__le32 reserved;
	__le64 hosts[TBV_MAX_HOSTS];
};

static inline bool tbv_packet_is_request(u8 op)
{
	return op < TBV_PACKET_RESPONSE || op == TBV_PACKET_PROBE;
}

/* Whether it shows that a program is at work, unlike IP or a question. */
static inline bool tbv_packet_is_work(u8 op)
{
	return op <= TBV_PACKET_RESPONSE || op == TBV_PACKET_DATAGRAM;
}

static_assert(sizeof(struct tbv_link_header) == 24);
static_assert(sizeof(struct tbv_packet) == 40);
static_assert(sizeof(struct tbv_reply) == 16);
static_assert(sizeof(struct tbv_route) == 40);
static_assert(sizeof(struct tbv_link_header) + sizeof(struct tbv_packet) +
		      TBV_PAYLOAD_SIZE ==
	      TBV_FRAME_SIZE);

#endif
