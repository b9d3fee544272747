// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sends one netlink request, and keeps its replies in scratch memory. */
#include "util/mnl.h"

#include <errno.h>

#define REPLY_BYTES (32 * KIB)

struct exchange {
	const struct request *request;
	struct reply *first, **end;
};

struct request new_request(int type, int flags, size_t fixed_size)
{
	struct request request = { mnl_nlmsg_put_header(scratch(REQUEST_BYTES)),
				   .reply_fixed_size = fixed_size };

	request.header->nlmsg_type = type;
	request.header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	request.fixed = mnl_nlmsg_put_extra_header(request.header, fixed_size);
	return request;
}

static int keep_reply(const struct nlmsghdr *header, void *data)
{
	struct exchange *exchange = data;
	size_t fixed = MNL_ALIGN(exchange->request->reply_fixed_size);
	size_t size = mnl_nlmsg_get_payload_len(header) - fixed;
	struct reply *reply;
	struct nlattr *nest;

	if (size > REPLY_BYTES) {
		errno = EBADMSG;
		return MNL_CB_ERROR;
	}
	nest = scratch(MNL_ATTR_HDRLEN + size);
	nest->nla_len = MNL_ATTR_HDRLEN + size;
	memcpy(mnl_attr_get_payload(nest),
	       mnl_nlmsg_get_payload_offset(header, fixed), size);
	reply = scratch(sizeof(*reply));
	reply->fixed =
		memcpy(scratch(fixed), mnl_nlmsg_get_payload(header), fixed);
	reply->attributes = nest;
	*exchange->end = reply;
	exchange->end = &reply->next;
	return MNL_CB_OK;
}

/* A dump fails in its last message too, which libmnl alone takes for success. */
static int finish(const struct nlmsghdr *header, void *data)
{
	int error = 0;

	(void)data;
	if (mnl_nlmsg_get_payload_len(header) >= sizeof(error))
		memcpy(&error, mnl_nlmsg_get_payload(header), sizeof(error));
	errno = error < 0 ? -error : 0;
	return error < 0 ? MNL_CB_ERROR : MNL_CB_STOP;
}

const struct reply *ask(int bus, const struct request *request)
{
	mnl_cb_t endings[] = { [NLMSG_ERROR] = finish, [NLMSG_DONE] = finish };
	struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
	struct exchange exchange = { request, .end = &exchange.first };
	char *buffer = scratch(REPLY_BYTES);
	int result = MNL_CB_OK, error;

	if (!socket)
		return NULL;
	if (mnl_socket_sendto(socket, request->header,
			      request->header->nlmsg_len) < 0)
		result = MNL_CB_ERROR;
	while (result == MNL_CB_OK) {
		ssize_t size = mnl_socket_recvfrom(socket, buffer, REPLY_BYTES);

		result = size <= 0 ? MNL_CB_ERROR :
				     mnl_cb_run2(buffer, size, 0, 0, keep_reply,
						 &exchange, endings,
						 ARRAY_SIZE(endings));
	}
	error = errno;
	mnl_socket_close(socket);
	errno = error;
	return result == MNL_CB_STOP ? exchange.first : NULL;
}

const struct nlattr *ask_once(int bus, const struct request *request)
{
	const struct reply *reply = ask(bus, request);

	return reply ? reply->attributes : NULL;
}

const struct nlattr *attribute_in(const struct nlattr *nest, int type)
{
	const struct nlattr *item;

	for_each_nested(item, nest)
		if (mnl_attr_get_type(item) == type)
			return item;
	return NULL;
}

bool copy_payload(void *to, size_t size, const struct nlattr *attribute)
{
	if (!attribute || mnl_attr_get_payload_len(attribute) < size)
		return false;
	memcpy(to, mnl_attr_get_payload(attribute), size);
	return true;
}

long long number_in(const struct nlattr *nest, int type)
{
	const struct nlattr *attribute = attribute_in(nest, type);

	switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
	case 1:
		return mnl_attr_get_u8(attribute);
	case 2:
		return mnl_attr_get_u16(attribute);
	case 4:
		return mnl_attr_get_u32(attribute);
	}
	return -1;
}

const char *text_in(const struct nlattr *nest, int type)
{
	const struct nlattr *attribute = attribute_in(nest, type);

	if (!attribute)
		return NULL;
	return format("%.*s", mnl_attr_get_payload_len(attribute),
		      mnl_attr_get_str(attribute));
}
