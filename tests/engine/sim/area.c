// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scattered memory, cut to size so that the sanitizer sees each stray access. */

#include "area.h"

#define STOCK_STARTS 65521U
#define MAX_MARGIN 24U

static const u8 zeroes[TBV_PAGE_SIZE];

const u8 *message_bytes(u32 serial)
{
	static u8 stock[MAX_SIM_MESSAGE + STOCK_STARTS];
	u64 state = 0;

	if (!stock[0])
		for (size_t i = 0; i < sizeof(stock); i++)
			stock[i] = 1 + next_random(&state) % 255;
	return stock + serial % STOCK_STARTS;
}

/* The first page lacks what lies before the region, in whole words. */
static u32 missing_from(const struct tbv_region *region, u64 page)
{
	return page ? 0 : region->skew & ~7U;
}

static u32 size_of_page(const struct tbv_region *region, u64 page)
{
	u64 end = region->skew + region->length;

	return min(end - page * TBV_PAGE_SIZE, (u64)TBV_PAGE_SIZE) -
	       missing_from(region, page);
}

static void allocate_pages(struct tbv_region *region)
{
	u64 end = region->skew + region->length;

	region->page_count = end / TBV_PAGE_SIZE + 1;
	region->pages = zeroed(region->page_count * sizeof(u8 *));
	for (u64 i = 0; i < region->page_count; i++)
		region->pages[i] = (u8 *)zeroed(size_of_page(region, i)) -
				   missing_from(region, i);
}

static void create_part(struct area *area, u32 index, u32 length, u32 access,
			u32 alignment)
{
	struct tbv_region *region = &area->regions[index];
	u64 addr = (random_bits() >> 16 | 1ULL << 40) & -(u64)alignment;
	u32 before = below(MAX_MARGIN);

	if (one_in(4))
		addr &= -(u64)TBV_PAGE_SIZE;
	region->valid = true;
	region->access = access;
	region->addr = addr - before;
	region->length = before + length + below(MAX_MARGIN);
	region->skew = region->addr % TBV_PAGE_SIZE;
	allocate_pages(region);
	host_add_region(area->host, region);
	area->sge[index] = (struct tbv_sge){ addr, length, region->key };
}

struct area *area_create(struct host *host, u32 length, u32 parts, u32 access,
			 u32 alignment)
{
	struct area *area = zeroed(sizeof(*area) + parts * sizeof(*area->sge) +
				   parts * sizeof(*area->regions));

	area->host = host;
	area->length = length;
	area->count = parts;
	area->sge = (void *)(area + 1);
	area->regions = (void *)(area->sge + parts);
	for (u32 i = 0; i < parts; i++) {
		u32 size = i == parts - 1 ? length : up_to(length);

		create_part(area, i, size, access, alignment);
		length -= size;
	}
	return area;
}

static u8 *byte_at(const struct tbv_region *region, u64 addr)
{
	u64 offset = addr - region->addr + region->skew;

	return region->pages[offset / TBV_PAGE_SIZE] + offset % TBV_PAGE_SIZE;
}

static void check_untouched(const struct tbv_region *region, u64 from, u64 to)
{
	for (u64 addr = from; addr < to; addr++)
		check(!*byte_at(region, addr),
		      "a byte beside an SGE has changed");
}

void area_free(struct area *area)
{
	for (u32 i = 0; area && i < area->count; i++) {
		struct tbv_region *region = &area->regions[i];
		const struct tbv_sge *sge = &area->sge[i];

		host_remove_region(area->host, region);
		check_untouched(region, region->addr, sge->addr);
		check_untouched(region, sge->addr + sge->length,
				region->addr + region->length);
		for (u64 page = 0; page < region->page_count; page++)
			free(region->pages[page] + missing_from(region, page));
		free(region->pages);
	}
	free_later(area);
}

void area_close(struct area *area, u32 part)
{
	struct tbv_region *region = &area->regions[part];

	if (!region->valid)
		return;
	check(tbv_region_close(region), "a region still has a window");
	for (u64 i = 0; i < region->page_count; i++) {
		u32 size = size_of_page(region, i);
		u32 missing = missing_from(region, i);
		u8 *old = region->pages[i] + missing;

		region->pages[i] =
			(u8 *)memcpy(zeroed(size), old, size) - missing;
		free(old);
	}
}

/* Returns the SGE that has @offset, and makes that count from its start. */
static u32 part_at(const struct area *area, u32 *offset)
{
	u32 i = 0;

	while (*offset >= area->sge[i].length)
		*offset -= area->sge[i++].length;
	return i;
}

void area_withhold(struct area *area, u32 offset)
{
	area->regions[part_at(area, &offset)].access = 0;
}

/* Finds @offset, and shortens @length to what is contiguous from there. */
static u8 *find(const struct area *area, u32 offset, u32 *length)
{
	u32 i = part_at(area, &offset);
	u64 addr = area->sge[i].addr + offset;

	*length = min(*length, area->sge[i].length - offset);
	*length = min(*length, TBV_PAGE_SIZE - (u32)(addr % TBV_PAGE_SIZE));
	return byte_at(&area->regions[i], addr);
}

const u8 *area_start(const struct area *area)
{
	u32 length = 1;

	return find(area, 0, &length);
}

void area_store(struct area *area, const void *bytes, u32 length)
{
	for (u32 done = 0; done < length;) {
		u32 size = length - done;
		u8 *to = find(area, done, &size);

		memcpy(to, bytes ? (const u8 *)bytes + done : zeroes, size);
		done += size;
	}
}

bool area_holds(const struct area *area, u32 offset, const void *bytes,
		u32 length)
{
	for (u32 done = 0; done < length;) {
		u32 size = length - done;
		const u8 *held = find(area, offset + done, &size);

		if (memcmp(held, bytes ? (const u8 *)bytes + done : zeroes,
			   size) != 0)
			return false;
		done += size;
	}
	return true;
}

u32 area_filled_to(const struct area *area, u32 offset)
{
	while (offset < area->length) {
		u32 size = area->length - offset;
		const u8 *held = find(area, offset, &size);
		const u8 *zero = memchr(held, 0, size);

		if (zero)
			return offset + (zero - held);
		offset += size;
	}
	return offset;
}
