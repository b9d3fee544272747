// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A controller's view of guest memory. Behind a guest IOMMU there is a mapping
 * for every buffer, so they are kept in a tree.
 */
#include "router.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct mapping {
	uint64_t first, last;
	uint64_t file_offset;
	bool writable;
};

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
	const struct mapping *a = left;
	const struct mapping *b = right;

	return a->last < b->first ? -1 : a->first > b->last;
}

static struct mapping *find(struct controller *controller, uint64_t first,
			    uint64_t last)
{
	struct mapping key = { .first = first, .last = last };
	void *found = tfind(&key, &controller->dma_tree, compare);

	return found ? *(struct mapping **)found : NULL;
}

static int map_memory(struct host *host, int fd)
{
	struct stat file;
	void *memory;

	if (fstat(fd, &file))
		return -errno;
	if (host->memory && host->memory_inode == file.st_ino)
		return 0;

	memory = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		      fd, 0);
	if (memory == MAP_FAILED)
		return -errno;
	/* The guest was started again, and its old mappings mean nothing. */
	if (host->memory) {
		for (unsigned int i = 0; i < host->controller_count; i++)
			dma_unmap(host->controllers[i], 0, UINT64_MAX);
		munmap(host->memory, host->memory_size);
	}
	host->memory = memory;
	host->memory_size = file.st_size;
	host->memory_inode = file.st_ino;
	return 0;
}

int dma_map(struct controller *controller, uint64_t address, uint64_t size,
	    int fd, uint64_t offset, bool writable)
{
	struct host *host = controller->host;
	int error = map_memory(host, fd);
	struct mapping *mapping;

	if (error)
		return error;
	if (!size || offset > host->memory_size ||
	    size > host->memory_size - offset)
		return -EINVAL;

	dma_unmap(controller, address, size);
	mapping = zalloc(sizeof(*mapping));
	*mapping = (struct mapping){ address, address + size - 1, offset,
				     writable };
	if (tsearch(mapping, &controller->dma_tree, compare))
		return 0;
	free(mapping);
	return -ENOMEM;
}

void dma_unmap(struct controller *controller, uint64_t address, uint64_t size)
{
	struct mapping *mapping;

	while (size &&
	       (mapping = find(controller, address, address + size - 1))) {
		tdelete(mapping, &controller->dma_tree, compare);
		free(mapping);
	}
}

/* Shortens @size to the part that lies in one mapping. */
static uint8_t *translate(struct controller *controller, uint64_t address,
			  size_t *size, bool write)
{
	const struct mapping *mapping = find(controller, address, address);

	if (!mapping || (write && !mapping->writable)) {
		violation(controller, "DMA %s the %s address %#" PRIx64,
			  write ? "to" : "from",
			  mapping ? "read-only" : "unmapped", address);
		return NULL;
	}
	if (*size - 1 > mapping->last - address)
		*size = mapping->last - address + 1;
	return controller->host->memory + mapping->file_offset +
	       (address - mapping->first);
}

void *dma_pointer(struct controller *controller, uint64_t address, size_t size)
{
	/* What is aligned to its size crosses no page. */
	if (address % size) {
		violation(controller, "misaligned descriptor at %#" PRIx64,
			  address);
		return NULL;
	}
	return translate(controller, address, &size, true);
}

bool dma_copy(struct controller *controller, uint64_t address, void *data,
	      size_t size, bool to_guest)
{
	for (size_t done = 0, part; done < size; done += part) {
		uint8_t *ours = (uint8_t *)data + done;
		uint8_t *guest;

		part = size - done;
		guest = translate(controller, address + done, &part, to_guest);
		if (!guest)
			return false;
		memcpy(to_guest ? guest : ours, to_guest ? ours : guest, part);
	}
	return true;
}
