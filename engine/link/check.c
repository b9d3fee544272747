// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The cable's CRC does not cover a frame's way through the two hosts, and one
 * wrong number in a header can stop a link. So headers and statuses have a check.
 */

#include "engine/link/link.h"

static inline u64 mix_words(u64 sum, const void *data, u32 size)
{
	const __le64 *words = data;

	for (u32 i = 0; i < size / sizeof(*words); i++)
		sum = tbv_mix(sum, le64_to_cpu(words[i]));
	return sum;
}

static u64 mix_packets(u64 sum, const void *body, u32 size, u32 packed)
{
	const struct tbv_packet *packet;
	struct tbv_contents walk;

	/* Small packets leave a header in nearly every line. */
	for (u32 at = 64; packed > 2 && at < size; at += 64)
		prefetch((const u8 *)body + at);
	tbv_contents_open(&walk, body, size, packed);
	if (walk.entries)
		sum = mix_words(sum, walk.entries, tbv_table_size(packed));
	while ((packet = tbv_contents_next(&walk)))
		sum = mix_words(sum, packet, sizeof(*packet));
	return sum;
}

__le32 tbv_frame_check(const struct tbv_link_header *header, const void *body,
		       u32 length)
{
	u32 size = length - sizeof(*header);
	u64 sum = tbv_mix(length, le64_to_cpu(header->stamp.word));

	sum = tbv_mix(sum, (u64)le32_to_cpu(header->ack) << 32 |
				   le32_to_cpu(header->seq));
	sum = tbv_mix(sum, (u32)le64_to_cpu(header->seal.word));
	if (header->stamp.type != TBV_FRAME_DATA ||
	    size < sizeof(struct tbv_packet))
		sum = mix_words(sum, body, size);
	else if (!header->stamp.packed)
		sum = mix_words(sum, body, sizeof(struct tbv_packet));
	else
		sum = mix_packets(sum, body, size, header->stamp.packed);
	return cpu_to_le32(sum >> 32);
}
