// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fills buffers from a seed, and checks them. */
#include "pattern.h"

#include "check.h"

#define ODD_STRIDE 0x9e3779b97f4a7c15ULL

/* The SplitMix64 generator. */
uint64_t random_next(uint64_t *state)
{
	uint64_t value = *state += ODD_STRIDE;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}

uint64_t random_below(uint64_t *state, uint64_t limit)
{
	return random_next(state) % limit;
}

void pattern_fill(void *data, size_t length, uint64_t seed)
{
	uint64_t word = random_next(&seed);
	uint8_t *at = data;

	for (; length >= sizeof(word); length -= sizeof(word)) {
		memcpy(at, &word, sizeof(word));
		at += sizeof(word);
		word += ODD_STRIDE;
	}
	memcpy(at, &word, length);
}

void pattern_check(const void *data, size_t length, uint64_t seed)
{
	uint64_t wanted = random_next(&seed), got;
	const uint8_t *bytes = data;
	size_t at;

	for (at = 0; at + sizeof(got) <= length; at += sizeof(got)) {
		memcpy(&got, bytes + at, sizeof(got));
		if (got != wanted)
			fail("offset %zu of %zu holds %016llx, not %016llx", at,
			     length, (unsigned long long)got,
			     (unsigned long long)wanted);
		wanted += ODD_STRIDE;
	}
	if (memcmp(bytes + at, &wanted, length - at) != 0)
		fail("the last bytes of %zu are wrong", length);
}

void blank_check(const void *data, size_t length)
{
	const uint8_t *bytes = data;

	for (size_t at = 0; at < length; at++)
		if (bytes[at] != BLANK)
			fail("byte %zu of %zu that must not change is %#x", at,
			     length, bytes[at]);
}
