// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens the device, and makes its regions and CQs. */
#include "device.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>

#include "options.h"
#include "pattern.h"
#include "peer.h"

#define QUIET_MS 150

struct device device;

struct ibv_device *device_find(void)
{
	/* Kept for good: listing is slow, and children inherit the result. */
	static struct ibv_device **list;

	if (!list)
		list = MADE(ibv_get_device_list(NULL));
	for (struct ibv_device **each = list; *each; each++)
		if (!strcmp(ibv_get_device_name(*each), options.device))
			return *each;
	fail("there is no RDMA device '%s'", options.device);
}

void device_open(void)
{
	device.context = MADE(ibv_open_device(device_find()));
	device.pd = MADE(ibv_alloc_pd(device.context));
	MUST(ibv_query_device(device.context, &device.limits));
	MUST(ibv_query_port(device.context, PORT, &device.port));
	device_select_gid(AF_INET);
}

void device_select_gid(int family)
{
	for (int index = 0; index < device.port.gid_tbl_len; index++) {
		struct ibv_gid_entry entry;
		struct in6_addr address;

		if (ibv_query_gid_ex(device.context, PORT, index, &entry, 0))
			continue;
		memcpy(&address, &entry.gid, sizeof(address));
		if (IN6_IS_ADDR_V4MAPPED(&address) != (family == AF_INET))
			continue;
		device.gid = entry.gid;
		device.gid_index = index;
		return;
	}
	fail("%s has no IPv%d GID", options.device, family == AF_INET ? 4 : 6);
}

struct ibv_ah_attr device_path_to(const union ibv_gid *gid)
{
	return (struct ibv_ah_attr){
		.is_global = 1,
		.port_num = PORT,
		.grh.dgid = *gid,
		.grh.sgid_index = device.gid_index,
		.grh.hop_limit = 255,
	};
}

long long device_counter(const char *name)
{
	char path[2 * IBV_SYSFS_PATH_MAX];

	snprintf(path, sizeof(path), "%s/ports/%d/hw_counters/%s",
		 device.context->device->ibdev_path, PORT, name);
	return read_number(path, "");
}

uint8_t *memory_alloc(size_t size)
{
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (data == MAP_FAILED)
		fail("cannot map %zu bytes: %s", size, strerror(errno));
	return memset(data, BLANK, size);
}

struct ibv_mr *memory_register(void *data, size_t size, int access)
{
	return MADE(ibv_reg_mr(device.pd, data, size, access));
}

struct ibv_cq *cq_create(int entries)
{
	struct ibv_comp_channel *channel =
		MADE(ibv_create_comp_channel(device.context));

	return MADE(ibv_create_cq(device.context, entries, NULL, channel, 0));
}

void cq_destroy(struct ibv_cq *cq)
{
	struct ibv_comp_channel *channel = cq->channel;

	MUST(ibv_destroy_cq(cq));
	MUST(ibv_destroy_comp_channel(channel));
}

void wait_readable(int fd)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = peer_socket, .events = POLLRDHUP },
	};

	if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
		fail("poll: %s", strerror(errno));
	if (!fds[0].revents)
		leave(EXIT_PEER_LEFT, "the other side has left");
}

bool stays_quiet(int fd)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN };

	return poll(&watched, 1, QUIET_MS) == 0;
}

void cq_take_event(struct ibv_cq *cq)
{
	struct ibv_cq *notified;
	void *context;

	wait_readable(cq->channel->fd);
	if (ibv_get_cq_event(cq->channel, &notified, &context) ||
	    notified != cq)
		fail("cannot read a completion event");
	ibv_ack_cq_events(cq, 1);
}

struct ibv_wc cq_wait(struct ibv_cq *cq)
{
	bool armed = false;
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) != 1) {
		if (armed)
			cq_take_event(cq);
		else if (ibv_req_notify_cq(cq, 0))
			fail("cannot arm a CQ");
		armed = !armed;
	}
	return wc;
}

struct ibv_wc check_completion(struct ibv_cq *cq, enum ibv_wc_status status)
{
	struct ibv_wc wc = cq_wait(cq);

	if (wc.status != status)
		fail("request %llu ended with '%s', not '%s'",
		     (unsigned long long)wc.wr_id, ibv_wc_status_str(wc.status),
		     ibv_wc_status_str(status));
	return wc;
}

void check_no_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	poll(NULL, 0, QUIET_MS);
	if (ibv_poll_cq(cq, 1, &wc) == 1)
		fail("request %llu ended unexpectedly, with '%s'",
		     (unsigned long long)wc.wr_id,
		     ibv_wc_status_str(wc.status));
}

void check_event(enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;

	do {
		wait_readable(device.context->async_fd);
		if (ibv_get_async_event(device.context, &event))
			fail("cannot read an asynchronous event");
		ibv_ack_async_event(&event);
	} while (event.event_type != type || event.element.qp != object);
}
