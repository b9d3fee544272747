/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The open device, its memory regions, completion queues and events. */
#ifndef DEVICE_H
#define DEVICE_H

#include <infiniband/verbs.h>
#include <sys/socket.h>

#include "check.h"

#define PORT 1
#define REMOTE_ACCESS                                       \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define FULL_ACCESS \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS)

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr limits;
	struct ibv_port_attr port;
	union ibv_gid gid;
	int gid_index;
};

extern struct device device;

struct ibv_device *device_find(void);
/* Opens it with its IPv4 GID selected. */
void device_open(void);
void device_select_gid(int family);
struct ibv_ah_attr device_path_to(const union ibv_gid *gid);
long long device_counter(const char *name);

/* Page-aligned memory, filled with BLANK. */
uint8_t *memory_alloc(size_t size);
struct ibv_mr *memory_register(void *data, size_t size, int access);

/* Each has a completion channel of its own. */
struct ibv_cq *cq_create(int entries);
void cq_destroy(struct ibv_cq *cq);
/* Sleeps until there is a completion, of any status. */
struct ibv_wc cq_wait(struct ibv_cq *cq);
void cq_take_event(struct ibv_cq *cq);

/* Sleeps until @fd can be read. */
void wait_readable(int fd);
/* Watches @fd for a moment, to show that something does not happen. */
bool stays_quiet(int fd);

struct ibv_wc check_completion(struct ibv_cq *cq, enum ibv_wc_status status);
#define expect_completion(cq, status) HERE(check_completion(cq, status))

void check_no_completion(struct ibv_cq *cq);
#define expect_no_completion(cq) HERE(check_no_completion(cq))

/* Waits for an event of the QP, CQ or SRQ @object, passing over all others. */
void check_event(enum ibv_event_type type, const void *object);
#define expect_event(type, object) HERE(check_event(type, object))

#endif
