// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Regions of dma-bufs, on both sides. */
#include <drm/drm.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/verbs/test.h"

#define SIZE (512 * KIB)
/* The region starts inside the buffer, and not on a page. */
#define START (4 * KIB + 72)
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

static int open_exporter(const char *path)
{
	int fd = open(path, O_RDWR);

	if (fd < 0)
		skip("cannot open %s: %s", path, strerror(errno));
	return fd;
}

static int from_udmabuf(void)
{
	struct udmabuf_create request = {
		.memfd = memfd_create("buffer", MFD_ALLOW_SEALING),
		.size = SIZE,
	};
	int fd;

	MUST(ftruncate(request.memfd, SIZE));
	MUST(fcntl(request.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	fd = ioctl(open_exporter("/dev/udmabuf"), UDMABUF_CREATE, &request);
	CHECK(fd >= 0);
	return fd;
}

/* vgem has no GPU, but it maps its buffers write-combined as a GPU's driver does. */
static int from_vgem(int flags)
{
	struct drm_mode_create_dumb buffer = {
		.width = KIB,
		.height = SIZE / KIB / 4,
		.bpp = 32,
	};
	struct drm_prime_handle export = { .flags = flags };
	int card = open_exporter("/dev/dri/card0");

	MUST(ioctl(card, DRM_IOCTL_MODE_CREATE_DUMB, &buffer));
	export.handle = buffer.handle;
	MUST(ioctl(card, DRM_IOCTL_PRIME_HANDLE_TO_FD, &export));
	close(card);
	return export.fd;
}

/* The region's addresses are those of our mapping, as the endpoint assumes. */
static struct endpoint *connect_with(int fd)
{
	struct endpoint *ep = endpoint_create(CONFIG());
	uint8_t *buffer =
		mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	CHECK(buffer != MAP_FAILED);
	memset(buffer, BLANK, SIZE);
	ep->data = buffer + START;
	ep->mr = MADE(ibv_reg_dmabuf_mr(device.pd, START, SIZE - 2 * START,
					(uintptr_t)ep->data, fd, ACCESS));
	close(fd);
	endpoint_introduce(ep);
	endpoint_advance(ep, IBV_QPS_RTS);
	peer_sync();
	return ep;
}

static void one_sided(struct endpoint *ep, enum ibv_wr_opcode opcode,
		      size_t offset, size_t length)
{
	bool is_source = is_client == (opcode == IBV_WR_RDMA_WRITE);

	step("opcode %d, %zu bytes at %zu", opcode, length, offset);
	memset(ep->data + offset - 1, BLANK, length + 2);
	if (is_source)
		fill(ep, offset, length);
	peer_sync();
	if (is_client) {
		post(ep, opcode, offset, length);
		expect_sent(ep, offset);
	}
	peer_sync();
	expect_data(ep, offset, length);
	expect_blank(ep, offset - 1, 1);
	expect_blank(ep, offset + length, 1);
}

static void transfer_all_ways(int fd)
{
	/* Inside a cache line, across one, whole ones, and across pages. */
	static const size_t ranges[][2] = {
		{ 9, 1 }, { 50, 20 }, { 56, 128 }, { 4001, 4200 }, { 3, 400001 }
	};
	struct endpoint *ep = connect_with(fd);
	uint64_t *word = (uint64_t *)ep->data;

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		one_sided(ep, IBV_WR_RDMA_WRITE, ranges[i][0], ranges[i][1]);
		one_sided(ep, IBV_WR_RDMA_READ, ranges[i][0], ranges[i][1]);
		expect_delivery(ep, ranges[i][0], ranges[i][1]);
	}
	step("an atomic");
	*word = is_client ? 0 : 41;
	peer_sync();
	if (is_client) {
		post(ep, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8);
		expect_sent(ep, 0);
	}
	peer_sync();
	CHECK_EQ(*word, is_client ? 41 : 42);

	step("a byte of the buffer that lies past the region");
	if (is_client) {
		struct work work;

		work_init(&work, ep, IBV_WR_RDMA_WRITE, 0, 1);
		work.wr.wr.rdma.remote_addr += SIZE - 2 * START;
		MUST(try_post(ep, &work.wr));
		expect_completion(ep->send_cq, IBV_WC_REM_ACCESS_ERR);
	}
	peer_sync();
	HERE(blank_check(ep->data - START, START));
	expect_blank(ep, SIZE - 2 * START, START);
	MUST(ibv_dereg_mr(ep->mr));
}

TEST(dmabuf, transfers)
{
	transfer_all_ways(from_udmabuf());
}

static struct ibv_mr *try_register(int fd, uint64_t offset, size_t length,
				   int access)
{
	return ibv_reg_dmabuf_mr(device.pd, offset, length, offset % (4 * KIB),
				 fd, access);
}

TEST(dmabuf, refusals)
{
	int fd = from_udmabuf();
	struct ibv_mr *whole = MADE(try_register(fd, 0, SIZE, ACCESS));

	REFUSED(try_register(-1, 0, 0, 0), EBADF);
	REFUSED(try_register(peer_socket, 0, KIB, ACCESS), EINVAL);
	REFUSED(try_register(fd, 0, 0, ACCESS), EINVAL);
	REFUSED(try_register(fd, 1, SIZE, ACCESS), EINVAL);
	REFUSED(try_register(fd, UINT64_MAX - KIB, 8 * KIB, ACCESS), EINVAL);
	CHECK_EQ(ibv_rereg_mr(whole, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      0),
		 IBV_REREG_MR_ERR_INPUT);
}

TEST(combined, transfers)
{
	transfer_all_ways(from_vgem(DRM_RDWR));
}

TEST(combined, read_only_export)
{
	int fd = from_vgem(0);

	REFUSED(try_register(fd, 0, SIZE, IBV_ACCESS_LOCAL_WRITE), EACCES);
	MADE(try_register(fd, 0, SIZE, IBV_ACCESS_REMOTE_READ));
}
