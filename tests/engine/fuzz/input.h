/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads a fuzzer's input piece by piece. Past its end all is zero. */
#ifndef TBV_FUZZ_INPUT_H
#define TBV_FUZZ_INPUT_H

#include "check.h"

struct input {
	const u8 *data;
	size_t size;
};

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static inline void take_bytes(struct input *input, void *to, size_t size)
{
	size_t present = min(size, input->size);

	memset(to, 0, size);
	memcpy(to, input->data, present);
	input->data += present;
	input->size -= present;
}

static inline u64 take(struct input *input, size_t size)
{
	__le64 value = 0;

	take_bytes(input, &value, size);
	return le64_to_cpu(value);
}

/* Mostly @likely or close to it, and sometimes anything. */
static inline u64 take_near(struct input *input, u64 likely)
{
	u8 how = take(input, 1);

	if (how < 0x80)
		return likely;
	if (how < 0xe0)
		return likely + how - 0xb0;
	if (how < 0xf8)
		return likely + (s16)take(input, 2);
	return take(input, 8);
}

#endif
