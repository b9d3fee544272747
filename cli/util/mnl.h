/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Netlink requests and their replies, over libmnl. */
#ifndef TBV_UTIL_MNL_H
#define TBV_UTIL_MNL_H

#include "util/text.h"

#include <libmnl/libmnl.h>

#define REQUEST_BYTES 256

struct request {
	struct nlmsghdr *header;
	/* The fixed part before the attributes. */
	void *fixed;
	/* The size of that part in a reply; by default, the request's. */
	size_t reply_fixed_size;
};

struct reply {
	struct reply *next;
	const void *fixed;
	/* Kept as a nest, so that the same helpers walk every level. */
	const struct nlattr *attributes;
};

#define for_each_nested(item, nest) \
	if (nest)                   \
		mnl_attr_for_each_nested(item, nest)

struct request new_request(int type, int flags, size_t fixed_size);
/* In the kernel's order. NULL if it refused, or had none and errno is 0. */
const struct reply *ask(int bus, const struct request *request);
/* The attributes of the first reply, or NULL. */
const struct nlattr *ask_once(int bus, const struct request *request);

/* These take a NULL @nest, and give NULL or -1 for what it lacks. */
const struct nlattr *attribute_in(const struct nlattr *nest, int type);
long long number_in(const struct nlattr *nest, int type);
const char *text_in(const struct nlattr *nest, int type);
/* False if @attribute is NULL or too short. */
bool copy_payload(void *to, size_t size, const struct nlattr *attribute);

#endif
