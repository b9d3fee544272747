// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which provider libibverbs picks for which device. */
#include <dlfcn.h>

#include "tests/verbs/test.h"

static bool is_driven_by(const struct ibv_context *context, const char *library)
{
	Dl_info info;

	CHECK(dladdr((void *)context->ops.post_send, &info));
	return strstr(info.dli_fname, library);
}

TEST(choice, ours_when_asked)
{
	CHECK(is_driven_by(device.context, "/libusb4_rdma-"));
}

/* Run without RDMAV_DRIVERS. */
TEST(choice, stock_unless_asked)
{
	CHECK(is_driven_by(device.context, "/librxe-"));
}

/* Run beside one soft-RoCE device. */
TEST(choice, soft_roce_is_left_alone)
{
	int count;
	struct ibv_device **list = MADE(ibv_get_device_list(&count));

	CHECK_EQ(count, 2);
	CHECK(is_driven_by(device.context, "/libusb4_rdma-"));
	CHECK(is_driven_by(
		MADE(ibv_open_device(list[list[0] == device.context->device])),
		"/librxe-"));
	ibv_free_device_list(list);
}
