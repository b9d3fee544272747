// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tallies. While a process has the file in /proc open, the QPs that it and its
 * descendants create count their payload for it. So "tbv prove" can tell a
 * command's traffic from that of others, with no privilege and in a container.
 */

#include <linux/hashtable.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>

#include "engine/login/peers.h"
#include "kernel/link/napi.h"
#include "kernel/verbs/tally.h"

#define TALLY_PATH "driver/" KBUILD_MODNAME "_tally"
/* Each frame is counted in every tally around its QP. */
#define MAX_NESTING 8
#define MAX_ANCESTORS 256

struct tbv_tally {
	struct hlist_node node;
	struct pid *owner;
	struct tbv_tally *outer; /* that of an ancestor, with a reference */
	u32 nesting;
	/* One for the file, and one for each QP and inner tally. */
	refcount_t references;
	struct {
		atomic64_t bytes[TBV_MAX_PEERS] ____cacheline_aligned;
	} direction[TBV_DIRECTIONS];
};

/* Guards the table, which holds the open tallies by their owner. */
static DEFINE_SPINLOCK(tallies_lock);
static DEFINE_HASHTABLE(tallies, 6);

static struct tbv_tally *find_tally(const struct pid *owner)
{
	struct tbv_tally *tally;

	lockdep_assert_held(&tallies_lock);
	hash_for_each_possible(tallies, tally, node, (unsigned long)owner)
		if (tally->owner == owner)
			return tally;
	return NULL;
}

/* That of the caller or of its nearest ancestor, with a reference, or NULL. */
struct tbv_tally *tbv_tally_of_caller(void)
{
	struct task_struct *task = current;
	struct tbv_tally *tally = NULL;

	rcu_read_lock();
	spin_lock(&tallies_lock);
	for (u32 i = 0; i < MAX_ANCESTORS && !tally && task->pid; i++) {
		tally = find_tally(task_tgid(task));
		task = rcu_dereference(task->real_parent);
	}
	if (tally)
		refcount_inc(&tally->references);
	spin_unlock(&tallies_lock);
	rcu_read_unlock();
	return tally;
}

void tbv_tally_put(struct tbv_tally *tally)
{
	while (tally && refcount_dec_and_test(&tally->references)) {
		struct tbv_tally *outer = tally->outer;

		kfree(tally);
		tally = outer;
	}
}

void tbv_tally_add(struct tbv_tally *tally, struct tbv_channel *channel,
		   enum tbv_direction direction, u32 bytes)
{
	u32 peer = to_napi(channel)->index;

	/* The loopback channel comes after the peers. */
	for (; tally && peer < TBV_MAX_PEERS; tally = tally->outer)
		atomic64_add(bytes, &tally->direction[direction].bytes[peer]);
}

static int tally_show(struct seq_file *file, void *data)
{
	struct tbv_tally *tally = file->private;

	for (u32 i = 0; i < TBV_MAX_PEERS; i++)
		seq_printf(file, "peer%u %lld %lld\n", i,
			   atomic64_read(&tally->direction[TBV_OUT].bytes[i]),
			   atomic64_read(&tally->direction[TBV_IN].bytes[i]));
	return 0;
}

static int list_tally(struct tbv_tally *tally)
{
	int err = 0;

	spin_lock(&tallies_lock);
	if (find_tally(task_tgid(current))) {
		err = -EBUSY;
	} else {
		tally->owner = get_pid(task_tgid(current));
		hash_add(tallies, &tally->node, (unsigned long)tally->owner);
	}
	spin_unlock(&tallies_lock);
	return err;
}

static void close_tally(struct tbv_tally *tally)
{
	spin_lock(&tallies_lock);
	hash_del(&tally->node);
	spin_unlock(&tallies_lock);
	put_pid(tally->owner);
	tbv_tally_put(tally);
}

static int tally_open(struct inode *inode, struct file *file)
{
	struct tbv_tally *tally = kzalloc(sizeof(*tally), GFP_KERNEL_ACCOUNT);
	int err;

	if (!tally)
		return -ENOMEM;
	refcount_set(&tally->references, 1);
	tally->outer = tbv_tally_of_caller();
	tally->nesting = tally->outer ? tally->outer->nesting + 1 : 1;
	err = tally->nesting > MAX_NESTING ? -ELOOP : list_tally(tally);
	if (!err)
		err = single_open(file, tally_show, tally);
	if (err)
		close_tally(tally);
	return err;
}

static int tally_release(struct inode *inode, struct file *file)
{
	const struct seq_file *sequence = file->private_data;

	close_tally(sequence->private);
	return single_release(inode, file);
}

static const struct proc_ops tally_ops = {
	.proc_open = tally_open,
	.proc_read = seq_read,
	.proc_lseek = seq_lseek,
	.proc_release = tally_release,
};

int tbv_tallies_init(void)
{
	return proc_create(TALLY_PATH, 0444, NULL, &tally_ops) ? 0 : -ENOMEM;
}

/* This closes the open files too. */
void tbv_tallies_exit(void)
{
	remove_proc_entry(TALLY_PATH, NULL);
}
