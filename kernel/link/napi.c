// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs a channel from two NAPI instances. The receiver polls for a short while
 * after the last frame, as long as nothing else wants the CPU. The sender needs
 * no interrupt: the engine says when full rails are worth another look.
 */

#include <linux/sched/isolation.h>
#include <linux/sched/stat.h>

#include "kernel/link/frames.h"
#include "kernel/identity.h"
#include "kernel/params.h"
#include "kernel/link/napi.h"

/* Turns taken in a caller's context before the sender takes over. */
#define INLINE_BUDGET 8
/* A receiver that finds this many frames at once has a CPU's worth of work. */
#define BULK_FRAMES 16

static void schedule_sender(void *data)
{
	struct tbv_progress *progress = data;

	napi_schedule(&progress->sender);
}

/* The next CPU that is not set aside for a program, or else @cpu itself. */
static unsigned int neighbour_of(unsigned int cpu)
{
	for (unsigned int i = 1; i < nr_cpu_ids; i++) {
		unsigned int other = (cpu + i) % nr_cpu_ids;

		if (cpu_online(other) &&
		    housekeeping_cpu(other, HK_TYPE_DOMAIN) &&
		    housekeeping_cpu(other, HK_TYPE_TICK))
			return other;
	}
	return cpu;
}

void tbv_progress_wake(struct tbv_channel *channel)
{
	struct tbv_progress *progress = to_progress(channel);
	unsigned int cpu = smp_processor_id(), other = cpu;

	/* Two directions of bulk get a CPU each. */
	if (cpu == READ_ONCE(progress->busy_cpu))
		other = neighbour_of(cpu);
	if (other == cpu ||
	    smp_call_function_single_async(other, &progress->remote_wake))
		schedule_sender(progress);
}

static enum hrtimer_restart deadline_reached(struct hrtimer *timer)
{
	struct tbv_progress *progress =
		container_of(timer, struct tbv_progress, timer);

	WRITE_ONCE(progress->timer_at, TBV_NEVER);
	schedule_sender(progress);
	return HRTIMER_NORESTART;
}

/* A caller that @watches the deadline itself spares the timer. */
static bool pump(struct tbv_progress *progress, u32 budget, bool watches)
{
	struct tbv_channel *channel = &progress->channel;
	bool more = tbv_channel_pump(channel, ktime_get_ns(), budget);
	u64 deadline = tbv_channel_deadline(channel);

	WRITE_ONCE(progress->deadline, deadline);
	/* A timer that comes too early is cheaper than moving it each time. */
	if (!more && !watches && deadline < READ_ONCE(progress->timer_at)) {
		WRITE_ONCE(progress->timer_at, deadline);
		hrtimer_start(&progress->timer, deadline, HRTIMER_MODE_ABS);
	}
	return more;
}

static void send_inline(struct tbv_progress *progress, bool watches)
{
	struct tbv_link *link = &progress->channel.link;
	bool more = true;

	if (spin_trylock(&link->tx.lock)) {
		more = pump(progress, INLINE_BUDGET, watches);
		spin_unlock(&link->tx.lock);
	}
	if (more)
		tbv_progress_wake(&progress->channel);
}

/* Sends a little in the caller's context, and leaves the rest to the sender. */
void tbv_progress_send(struct tbv_channel *channel)
{
	send_inline(to_progress(channel), false);
}

static int poll_sender(struct napi_struct *napi, int budget)
{
	struct tbv_progress *progress =
		container_of(napi, struct tbv_progress, sender);
	struct tbv_link *link = &progress->channel.link;
	bool more;

	spin_lock(&link->tx.lock);
	more = pump(progress, budget, false);
	spin_unlock(&link->tx.lock);
	if (more)
		return budget;
	napi_complete(napi);
	return 0;
}

static struct tbv_source *to_source(struct tbv_rail *rail)
{
	return container_of(rail, struct tbv_source, rail);
}

/* One frame from each rail in turn, which is about the order of sending. */
static int receive(struct tbv_progress *progress, int budget, u64 now)
{
	struct tbv_channel *channel = &progress->channel;
	unsigned long busy = BIT(channel->link.rail_count) - 1;
	int frames = 0;
	u32 i;

	while (busy && frames < budget) {
		for_each_set_bit(i, &busy, TBV_MAX_RAILS) {
			struct tbv_source *source =
				to_source(channel->link.rails[i]);
			struct tbv_frame *frame = source->next(source);

			if (frame) {
				tbv_channel_receive(channel, frame, now);
				frames++;
			} else {
				__clear_bit(i, &busy);
			}
		}
	}
	if (frames)
		progress->last_frame_at = now;
	return frames;
}

static bool rearm(struct tbv_link *link)
{
	struct tbv_rail *rail;
	bool any = false;

	tbv_for_each_rail(link, rail)
		any |= to_source(rail)->rearm(to_source(rail));
	return any;
}

/* Polling on top of a program would hold up the one that waits for the data. */
static bool cpu_is_spare(void)
{
	if (need_resched())
		return false;
	return is_idle_task(current) ||
	       (current->flags & PF_KTHREAD && single_task_running());
}

static u64 poll_window(void)
{
	return READ_ONCE(tbv_params.poll_us) * TBV_USEC;
}

static bool keeps_polling(struct tbv_progress *progress, u64 now)
{
	return now - progress->last_frame_at < poll_window() && cpu_is_spare();
}

static int poll_receiver(struct napi_struct *napi, int budget)
{
	struct tbv_progress *progress =
		container_of(napi, struct tbv_progress, receiver);
	struct tbv_link *link = &progress->channel.link;
	u64 now = ktime_get_ns();
	bool lingers, more, posted;
	int frames;

	spin_lock(&link->rx.lock);
	frames = receive(progress, budget, now);
	if (unlikely(progress->rescuing)) {
		progress->rescuing = false;
		if (frames && !READ_ONCE(progress->interrupted))
			tbv_count(link, TBV_IRQ_RESCUES, 1);
	}
	lingers = keeps_polling(progress, now);
	more = frames >= budget || lingers;
	/* A frame that came before the interrupt was on may raise none. */
	if (!more && rearm(link)) {
		int late = receive(progress, budget - frames, now);

		frames += late;
		more = late;
	}
	spin_unlock(&link->rx.lock);

	WRITE_ONCE(progress->busy_cpu,
		   frames >= BULK_FRAMES ? smp_processor_id() : -1);
	posted = lingers ?
			 tbv_watch_look(&progress->watch, now, poll_window()) :
			 tbv_watch_end(&progress->watch);
	if (frames || posted || !more || now >= READ_ONCE(progress->deadline))
		send_inline(progress, more);
	/*
	 * To be polled again we must claim our whole weight, from a budget that
	 * all of this CPU's devices share. So we weigh little while we only wait.
	 */
	WRITE_ONCE(napi->weight, more && !frames ? 1 : NAPI_POLL_WEIGHT);
	if (more)
		return budget;
	WRITE_ONCE(progress->busy_cpu, -1);
	napi_complete_done(napi, frames);
	return frames;
}

void tbv_progress_interrupt(struct tbv_progress *progress)
{
	WRITE_ONCE(progress->interrupted, true);
	napi_schedule(&progress->receiver);
}

/* Looks for frames whose interrupt was lost. */
void tbv_progress_rescue(struct tbv_progress *progress)
{
	local_bh_disable();
	if (napi_schedule_prep(&progress->receiver)) {
		WRITE_ONCE(progress->interrupted, false);
		progress->rescuing = true;
		__napi_schedule(&progress->receiver);
	}
	local_bh_enable();
}

void tbv_source_changed(struct tbv_rail *rail)
{
	struct tbv_progress *progress = to_source(rail)->progress;

	if (progress->rails_changed)
		progress->rails_changed(progress);
}

static void free_buffers(struct tbv_progress *progress)
{
	for (u32 i = 0; i < TBV_WINDOW; i++)
		tbv_frame_free(progress->buffers[i]);
}

/* Starts from zeroed memory. */
int tbv_progress_init(struct tbv_progress *progress, struct tbv_host *host,
		      struct net_device *netdev)
{
	void *buffer = NULL;

	for (u32 i = 0; i < TBV_WINDOW; i++) {
		buffer = tbv_frame_alloc(buffer);
		if (!buffer) {
			free_buffers(progress);
			return -ENOMEM;
		}
		progress->buffers[i] = buffer;
	}
	tbv_channel_init(&progress->channel, host, progress->buffers,
			 tbv_params.rail_depth);
	tbv_watch_init(&progress->watch, &progress->channel);
	progress->busy_cpu = -1;
	progress->timer_at = TBV_NEVER;
	INIT_CSD(&progress->remote_wake, schedule_sender, progress);
	hrtimer_setup(&progress->timer, deadline_reached, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS);
	mutex_lock(&tbv_self.napi_lock);
	netif_napi_add(netdev, &progress->receiver, poll_receiver);
	netif_napi_add_tx(netdev, &progress->sender, poll_sender);
	mutex_unlock(&tbv_self.napi_lock);
	napi_enable(&progress->receiver);
	napi_enable(&progress->sender);
	return 0;
}

/* The channel has no rails and no QPs, and its netdev sends no more. */
void tbv_progress_destroy(struct tbv_progress *progress)
{
	napi_disable(&progress->receiver);
	napi_disable(&progress->sender);
	/* An IPI queues behind any wake-up that is still on its way. */
	kick_all_cpus_sync();
	/* This waits for a poll that has completed but not yet returned. */
	netif_napi_del(&progress->receiver);
	netif_napi_del(&progress->sender);
	hrtimer_cancel(&progress->timer);
	free_buffers(progress);
}
