tbv-collective(3)

; SPDX-License-Identifier: GPL-2.0-only OR MIT

# NAME

tbv-collective - all-reduce and all-gather of host memory over RDMA, for 2 to 8 hosts

# SYNOPSIS

```
#include <tbv-collective.h>

int tbv_group_join(struct tbv_group **group,
                   const struct tbv_group_options *options);
int tbv_all_reduce(struct tbv_group *group, const void *input,
                   void *output, size_t count, enum tbv_type type);
int tbv_all_gather(struct tbv_group *group, const void *input,
                   void *output, size_t bytes);
unsigned int tbv_group_steps(const struct tbv_group *group);
void tbv_group_leave(struct tbv_group *group);
const char *tbv_collective_error(void);
```

Build with *pkg-config --cflags --libs tbv-collective*.

# DESCRIPTION

A group has one rank on each host, and works on any RDMA device with RC queue pairs.
Every rank makes the same calls in the same order. One thread at a time may use a group.
A call polls until it has its result, and sleeps between its looks after 200 ms.

*tbv_group_join*() returns once all ranks have called it. If it fails on one rank after
they have met, it fails on all.

*tbv_all_reduce*() sums _count_ numbers over all ranks. _type_ is *TBV_BF16*, *TBV_FP16*
or *TBV_FP32*. The numbers are added in fp32 from rank 0 upwards, and rounded once, to the
nearest. Every NaN in the result has all its bits set. So every rank gets the same bits on
every run, whatever the cables are. _output_ may be _input_.

*tbv_all_gather*() puts the _bytes_ of each rank into _output_, in the order of the ranks.
_input_ may be this rank's own part of _output_.

Neither call needs registered memory.

*tbv_group_steps*() gives the number of cables that the farthest rank's data crosses.

*tbv_group_leave*() waits until the neighbours have this rank's last data, and frees the
group. Call it before the program ends, or another rank's last call may fail.

# OPTIONS

A field of *struct tbv_group_options* that is zero takes its default.

*rank*, *ranks*
	This rank, from 0, and their number.

*meeting_place*
	"HOST:PORT", where rank 0 listens over TCP until the others have come. Whoever
	reaches that address then can take a rank's place, so choose one on the cables.

*exchange*, *context*
	In place of a meeting place, the program's own all-gather, such as one of MPI. It
	puts _size_ bytes from each rank's _mine_ into _all_, and returns 0 if that worked.
	It is called only within *tbv_group_join*().

*device*
	"NAME[:PORT[:GID_INDEX]]". The default is *TBV_COLLECTIVE_DEVICE*, or else the first
	active port, with an IPv4 GID of RoCE v2 if it has one.

*neighbours*
	The node GUIDs of the hosts that this one has a cable to, in hex, with commas between.
	The default is *TBV_COLLECTIVE_NEIGHBOURS*, or else all hosts. Data then goes only
	along those cables, and the ranks pass it on. If the cables do not join all ranks,
	every rank writes to every other.

*slot_bytes*
	The most bytes of a rank in one round: a multiple of 64 up to 4 MiB, and the same on
	all ranks. The default is 1 MiB. A longer call takes several rounds. A group locks
	twice this much memory for each rank.

*timeout_ms*
	The longest wait for the meeting, and for a round. The default is
	*TBV_COLLECTIVE_TIMEOUT_MS*, or else ten minutes. A rank that has died is noticed
	within seconds, whatever this is.

# ERRORS

The calls return 0 or a negative errno, and *tbv_collective_error*() then gives the cause in
words. A round that fails sets every bit of the call's output, which is NaN in each type,
and all later calls of the group fail too. The other ranks fail in that call or the next.

*ECONNRESET*
	A rank has died, has left the group, or cannot be reached.

*ETIMEDOUT*
	A rank has not come, or has not made its call in time.

*EINVAL*
	An option or the type is wrong, or the ranks' calls differ in kind, type or size.

*ENODEV*, *ENETDOWN*
	There is no such device, or it has no active port.

*ENOMEM*
	The slots cannot be registered. See *ulimit -l*.

*EPROTO*
	A rank has another version of the library, or has broken the schedule.

# SEE ALSO

*tbv*(1). The source has an example in _examples/allreduce.c_, and _docs/dev/allreduce.md_
describes the front for RCCL and NCCL.
