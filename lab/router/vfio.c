// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The server's side of vfio-user, by which QEMU reaches a controller. */
#include "router.h"

#include <err.h>
#include <errno.h>
#include <linux/vfio.h>
#include <string.h>
#include <unistd.h>

enum command {
	VERSION = 1,
	DMA_MAP = 2,
	DMA_UNMAP = 3,
	DEVICE_GET_INFO = 4,
	GET_REGION_INFO = 5,
	GET_IRQ_INFO = 7,
	SET_IRQS = 8,
	REGION_READ = 9,
	REGION_WRITE = 10,
	DEVICE_RESET = 13,
};

#define FLAG_REPLY 0x01
#define FLAG_NO_REPLY 0x10
#define FLAG_ERROR 0x20

struct header {
	uint16_t id, command;
	uint32_t size, flags, error;
};

struct version {
	uint16_t major, minor;
	char capabilities[256];
};

struct device_info {
	uint32_t argsz, flags, regions, irqs;
};

struct dma_map {
	uint32_t argsz, flags;
	uint64_t offset, address, size;
};

struct dma_unmap {
	uint32_t argsz, flags;
	uint64_t address, size;
};

struct irq_set {
	uint32_t argsz, flags, index, start, count;
};

struct access {
	uint64_t offset;
	uint32_t region, count;
	uint8_t data[4096];
};

/* A request, which its handler turns into the reply. */
struct message {
	struct header header;
	union {
		struct version version;
		struct device_info device;
		struct vfio_region_info region;
		struct vfio_irq_info irq;
		struct dma_map map;
		struct dma_unmap unmap;
		struct irq_set set;
		struct access access;
	};
};

/* Handlers return the size of the reply's body, or a negative errno. */
static int answer_version(struct version *version)
{
	int length = snprintf(version->capabilities,
			      sizeof(version->capabilities),
			      "{\"capabilities\":{\"max_msg_fds\":%d}}",
			      CONN_MAX_FDS);

	version->major = 0;
	version->minor = 0;
	return (int)offsetof(struct version, capabilities) + length + 1;
}

static int describe_device(struct device_info *info)
{
	*info = (struct device_info){ sizeof(*info),
				      VFIO_DEVICE_FLAGS_PCI |
					      VFIO_DEVICE_FLAGS_RESET,
				      VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS };
	return sizeof(*info);
}

static uint64_t region_size(uint32_t region)
{
	if (region == VFIO_PCI_BAR0_REGION_INDEX)
		return BAR0_SIZE;
	return region == VFIO_PCI_CONFIG_REGION_INDEX ? PCI_CONFIG_SIZE : 0;
}

static int describe_region(struct vfio_region_info *info)
{
	*info = (struct vfio_region_info){ .argsz = sizeof(*info),
					   .index = info->index,
					   .size = region_size(info->index) };
	if (info->size)
		info->flags = VFIO_REGION_INFO_FLAG_READ |
			      VFIO_REGION_INFO_FLAG_WRITE;
	return sizeof(*info);
}

static uint32_t ring_irq_index(const struct controller *controller)
{
	return pci_has_msix(controller) ? VFIO_PCI_MSIX_IRQ_INDEX :
					  VFIO_PCI_MSI_IRQ_INDEX;
}

static int describe_irq(const struct controller *controller,
			struct vfio_irq_info *info)
{
	info->argsz = sizeof(*info);
	info->flags = VFIO_IRQ_INFO_EVENTFD;
	/* QEMU warns about a device without an error interrupt. */
	info->count = info->index == VFIO_PCI_ERR_IRQ_INDEX;
	if (info->index == ring_irq_index(controller))
		info->count = pci_has_msix(controller) ? VECTORS : 1;
	return sizeof(*info);
}

/* A count of 0 names every vector, and a vector with no descriptor is cleared. */
static int set_irqs(struct controller *controller, const struct irq_set *set,
		    const int *fds, unsigned int fd_count)
{
	unsigned int count = set->count ? set->count : VECTORS;

	if (set->index != ring_irq_index(controller) ||
	    !(set->flags & VFIO_IRQ_SET_ACTION_TRIGGER))
		return 0;
	if (count > VECTORS || set->start > VECTORS - count)
		return -EINVAL;
	for (unsigned int i = 0; i < count; i++)
		irq_set_eventfd(controller, set->start + i,
				i < fd_count ? dup(fds[i]) : -1);
	return 0;
}

static void access_config(struct controller *controller, struct access *access,
			  bool write)
{
	for (unsigned int i = 0; i < access->count; i++) {
		if (write)
			pci_write(controller, access->offset + i,
				  access->data[i]);
		else
			access->data[i] =
				controller->pci_config[access->offset + i];
	}
}

static void access_registers(struct controller *controller,
			     struct access *access, bool write)
{
	if (access->offset % 4 || access->count % 4) {
		violation(controller, "access of %u bytes to register %#x",
			  access->count, (uint32_t)access->offset);
		memset(access->data, 0xff, access->count);
		return;
	}
	for (unsigned int i = 0; i < access->count; i += 4) {
		uint32_t value;

		if (write) {
			memcpy(&value, access->data + i, 4);
			register_write(controller, access->offset + i, value);
		} else {
			value = register_read(controller, access->offset + i);
			memcpy(access->data + i, &value, 4);
		}
	}
}

static int access_region(struct controller *controller, struct access *access,
			 bool write)
{
	uint64_t size = region_size(access->region);

	if (access->offset > size || access->count > size - access->offset ||
	    access->count > sizeof(access->data))
		return -EINVAL;
	if (access->region == VFIO_PCI_CONFIG_REGION_INDEX)
		access_config(controller, access, write);
	else
		access_registers(controller, access, write);
	return (int)(offsetof(struct access, data) +
		     (write ? 0 : access->count));
}

static int handle(struct controller *controller, struct message *message,
		  const int *fds, unsigned int fd_count)
{
	const struct dma_map *map = &message->map;

	switch (message->header.command) {
	case VERSION:
		return answer_version(&message->version);
	case DMA_MAP:
		/* ROM has no descriptor, and no ring can use it. */
		if (!fd_count)
			return 0;
		return dma_map(controller, map->address, map->size, fds[0],
			       map->offset,
			       map->flags & VFIO_DMA_MAP_FLAG_WRITE);
	case DMA_UNMAP:
		if (message->unmap.flags & VFIO_DMA_UNMAP_FLAG_ALL)
			dma_unmap(controller, 0, UINT64_MAX);
		else
			dma_unmap(controller, message->unmap.address,
				  message->unmap.size);
		return sizeof(message->unmap);
	case DEVICE_GET_INFO:
		return describe_device(&message->device);
	case GET_REGION_INFO:
		return describe_region(&message->region);
	case GET_IRQ_INFO:
		return describe_irq(controller, &message->irq);
	case SET_IRQS:
		return set_irqs(controller, &message->set, fds, fd_count);
	case REGION_READ:
		return access_region(controller, &message->access, false);
	case REGION_WRITE:
		return access_region(controller, &message->access, true);
	case DEVICE_RESET:
		controller_reset(controller);
		return 0;
	default:
		return -ENOTSUP;
	}
}

static size_t vfio_message(struct conn *conn, uint8_t *data, size_t available)
{
	static struct message message;
	struct header *header = &message.header;
	int fds[CONN_MAX_FDS];
	unsigned int fd_count;
	size_t size;
	int result;

	if (available < sizeof(*header))
		return 0;
	memcpy(header, data, sizeof(*header));
	size = header->size;
	if (size < sizeof(*header) || size > sizeof(message))
		errx(1, "vfio-user message of %zu bytes", size);
	if (available < size)
		return 0;
	memcpy(&message, data, size);

	fd_count = conn_take_fds(conn, data + size, fds);
	result = handle(conn->owner, &message, fds, fd_count);
	while (fd_count)
		close(fds[--fd_count]);

	if (!(header->flags & FLAG_NO_REPLY)) {
		header->flags = FLAG_REPLY | (result < 0 ? FLAG_ERROR : 0);
		header->error = result < 0 ? -result : 0;
		header->size = sizeof(*header) + (result < 0 ? 0 : result);
		conn_send(conn, &message, header->size);
	}
	return size;
}

/* A controller is as new both when its guest starts and when it is gone. */
static void vfio_power_cycle(struct conn *conn)
{
	struct controller *controller = conn->owner;

	controller_reset(controller);
	pci_reset(controller);
	dma_unmap(controller, 0, UINT64_MAX);
	for (unsigned int i = 0; i < VECTORS; i++)
		irq_set_eventfd(controller, i, -1);
}

const struct conn_ops vfio_ops = {
	.opened = vfio_power_cycle,
	.message = vfio_message,
	.closed = vfio_power_cycle,
};
