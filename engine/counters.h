/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Each link's counters; docs/reference.md says what they mean. A counter has
 * one writer at a time. Those of the sending context come first and those of
 * the receiving context last, which keeps the busy ones in separate cache
 * lines.
 */
#ifndef TBV_ENGINE_COUNTERS_H
#define TBV_ENGINE_COUNTERS_H

#include "engine/env.h"

#define TBV_COUNTERS(X)                       \
	X(DATA_TX_POSTED, data_tx_posted)     \
	X(RDMA_TX_BYTES, rdma_tx_bytes)       \
	X(IP_TX_BYTES, ip_tx_bytes)           \
	X(STATUS_TX, status_tx)               \
	X(FRAMES_RESENT, frames_resent)       \
	X(RAIL_FAILURES, rail_failures)       \
	X(RAIL_RESTS, rail_rests)             \
	X(DROP_UD_QUEUE, drop_ud_queue_full)  \
	X(LINK_RESETS, link_resets)           \
	X(FRAMES_LOST, frames_lost)           \
	X(DROP_DAMAGED, drop_damaged)         \
	X(DROP_MALFORMED, drop_malformed)     \
	X(DROP_STALE, drop_stale_epoch)       \
	X(DROP_DUPLICATE, drop_duplicate)     \
	X(DROP_NO_ROUTE, drop_no_route)       \
	X(DROP_RELAY_FULL, drop_relay_full)   \
	X(DROP_NO_QP, drop_no_qp)             \
	X(DROP_WRONG_PEER, drop_wrong_peer)   \
	X(DROP_WRONG_PSN, drop_wrong_psn)     \
	X(DROP_NOT_READY, drop_not_ready)     \
	X(DROP_NO_RECEIVE, drop_no_receive)   \
	X(DROP_BAD_QKEY, drop_bad_qkey)       \
	X(DROP_DENIED, drop_access_denied)    \
	X(DROP_INVALID, drop_invalid_request) \
	X(RNR_RETRIES, rnr_retries)           \
	X(IRQ_RESCUES, interrupt_rescues)     \
	X(FRAMES_RELAYED, frames_relayed)     \
	X(STATUS_RX, status_rx)               \
	X(IP_RX_BYTES, ip_rx_bytes)           \
	X(RDMA_RX_BYTES, rdma_rx_bytes)       \
	X(DATA_RX_COMPLETED, data_rx_completed)

/* Each rail's, by their names and their fields in struct tbv_rail. */
#define TBV_RAIL_COUNTS(X, with)      \
	X(with, tx_bytes, tx.bytes)   \
	X(with, rx_bytes, rx.bytes)   \
	X(with, tx_frames, tx.frames) \
	X(with, rx_frames, rx.frames) \
	X(with, tx_lost, tx.lost)     \
	X(with, rx_lost, rx.lost)     \
	X(with, tx_resent, tx.resent) \
	X(with, rx_damaged, rx.damaged)

/* ConnectX's names, where the meaning matches. */
#define TBV_COUNTER_ALIASES(X)               \
	X(DROP_NO_RECEIVE, out_of_buffer)    \
	X(DROP_DUPLICATE, duplicate_request) \
	X(RNR_RETRIES, rnr_nak_retry_err)    \
	X(DROP_DENIED, resp_remote_access_errors)

#define TBV_COUNTER_ID(id, name) TBV_##id,
enum tbv_counter {
	TBV_COUNTERS(TBV_COUNTER_ID) TBV_COUNTER_COUNT
};

/* For a number that others read with no lock. */
static inline void tbv_add(u64 *counter, u64 amount)
{
	WRITE_ONCE(*counter, *counter + amount);
}

#endif
