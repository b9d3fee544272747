// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs a channel from two NAPI instances. The receiver polls for a short while
 * after the last frame, as long as nothing else wants the CPU. The sender needs
 * no interrupt: the engine says when full rails are worth another look.
 */

#include <linux/sched/isolation.h>
#include <linux/sched/stat.h>

#include "kernel/link/frames.h"
#include "kernel/link/napi.h"
#include "kernel/link/netdev.h"
#include "kernel/params.h"

/* Turns taken in a caller's context before the sender takes over. */
#define INLINE_BUDGET 8
/* A receiver that finds this many frames at once has a CPU's worth of work. */
#define BULK_FRAMES 16

static void schedule_sender(void *data)
{
	struct tbv_napi *napi = data;

	napi_schedule(&napi->sender);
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

void tbv_napi_wake(struct tbv_channel *channel)
{
	struct tbv_napi *napi = to_napi(channel);
	unsigned int cpu = smp_processor_id(), other = cpu;

	/* Two directions of bulk get a CPU each. */
	if (cpu == READ_ONCE(napi->busy_cpu))
		other = neighbour_of(cpu);
	if (other == cpu ||
	    smp_call_function_single_async(other, &napi->remote_wake))
		schedule_sender(napi);
}

static enum hrtimer_restart deadline_reached(struct hrtimer *timer)
{
	struct tbv_napi *napi = container_of(timer, struct tbv_napi, timer);

	WRITE_ONCE(napi->timer_at, TBV_NEVER);
	schedule_sender(napi);
	return HRTIMER_NORESTART;
}

/* A caller that @minds the deadline itself spares the timer. */
static bool pump(struct tbv_napi *napi, u32 budget, bool minds)
{
	struct tbv_channel *channel = &napi->channel;
	bool more = tbv_channel_pump(channel, ktime_get_ns(), budget);
	u64 deadline = tbv_channel_deadline(channel);

	WRITE_ONCE(napi->deadline, deadline);
	/* A timer that comes too early is cheaper than moving it each time. */
	if (!more && !minds && deadline < READ_ONCE(napi->timer_at)) {
		WRITE_ONCE(napi->timer_at, deadline);
		hrtimer_start(&napi->timer, deadline, HRTIMER_MODE_ABS);
	}
	return more;
}

static void send_inline(struct tbv_napi *napi, bool minds)
{
	struct tbv_link *link = &napi->channel.link;
	bool more = true;

	if (spin_trylock(&link->tx.lock)) {
		more = pump(napi, INLINE_BUDGET, minds);
		spin_unlock(&link->tx.lock);
	}
	if (more)
		tbv_napi_wake(&napi->channel);
}

/* Sends a little in the caller's context, and leaves the rest to the sender. */
void tbv_napi_send(struct tbv_channel *channel)
{
	send_inline(to_napi(channel), false);
}

static int poll_sender(struct napi_struct *instance, int budget)
{
	struct tbv_napi *napi = container_of(instance, struct tbv_napi, sender);
	struct tbv_link *link = &napi->channel.link;
	bool more;

	spin_lock(&link->tx.lock);
	more = pump(napi, budget, false);
	spin_unlock(&link->tx.lock);
	if (more)
		return budget;
	napi_complete(instance);
	return 0;
}

static struct tbv_source *to_source(struct tbv_rail *rail)
{
	return container_of(rail, struct tbv_source, rail);
}

/* One frame from each rail in turn, which is about the order of sending. */
static int receive(struct tbv_napi *napi, int budget, u64 now)
{
	struct tbv_channel *channel = &napi->channel;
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
		napi->last_frame_at = now;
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

static u64 poll_ns(void)
{
	return READ_ONCE(tbv_params.poll_us) * TBV_USEC;
}

static bool keeps_polling(struct tbv_napi *napi, u64 now)
{
	return now - napi->last_frame_at < poll_ns() && cpu_is_spare();
}

static int poll_receiver(struct napi_struct *instance, int budget)
{
	struct tbv_napi *napi =
		container_of(instance, struct tbv_napi, receiver);
	struct tbv_link *link = &napi->channel.link;
	u64 now = ktime_get_ns();
	bool lingers, more, posted;
	int frames;

	spin_lock(&link->rx.lock);
	frames = receive(napi, budget, now);
	if (unlikely(napi->rescuing)) {
		napi->rescuing = false;
		if (frames && !READ_ONCE(napi->interrupted))
			tbv_count(link, TBV_IRQ_RESCUES, 1);
	}
	lingers = keeps_polling(napi, now);
	more = frames >= budget || lingers;
	/* A frame that came before the interrupt was on may raise none. */
	if (!more && rearm(link)) {
		int late = receive(napi, budget - frames, now);

		frames += late;
		more = late;
	}
	spin_unlock(&link->rx.lock);

	WRITE_ONCE(napi->busy_cpu,
		   frames >= BULK_FRAMES ? smp_processor_id() : -1);
	posted = lingers ? napi->hook->look(napi, now, poll_ns()) :
			   napi->hook->end(napi);
	if (frames || posted || !more || now >= READ_ONCE(napi->deadline))
		send_inline(napi, more);
	/*
	 * To be polled again we must claim our whole weight, from a budget that
	 * all of this CPU's devices share. So we weigh little while we only wait.
	 */
	WRITE_ONCE(instance->weight, more && !frames ? 1 : NAPI_POLL_WEIGHT);
	if (more)
		return budget;
	WRITE_ONCE(napi->busy_cpu, -1);
	napi_complete_done(instance, frames);
	return frames;
}

void tbv_napi_interrupt(struct tbv_napi *napi)
{
	WRITE_ONCE(napi->interrupted, true);
	napi_schedule(&napi->receiver);
}

/* Looks for frames whose interrupt was lost. */
void tbv_napi_rescue(struct tbv_napi *napi)
{
	local_bh_disable();
	if (napi_schedule_prep(&napi->receiver)) {
		WRITE_ONCE(napi->interrupted, false);
		napi->rescuing = true;
		__napi_schedule(&napi->receiver);
	}
	local_bh_enable();
}

void tbv_napi_rails_changed(struct tbv_napi *napi)
{
	if (napi->rails_changed)
		napi->rails_changed(napi);
}

void tbv_source_changed(struct tbv_rail *rail)
{
	tbv_napi_rails_changed(to_source(rail)->napi);
}

static void free_buffers(struct tbv_napi *napi)
{
	for (u32 i = 0; i < TBV_TX_WINDOW; i++)
		tbv_frame_free(napi->buffers[i]);
}

/* Starts from zeroed memory. */
int tbv_napi_init(struct tbv_napi *napi, u32 index, struct tbv_engine *engine,
		  const struct tbv_poll_hook *hook)
{
	void *buffer = NULL;

	for (u32 i = 0; i < TBV_TX_WINDOW; i++) {
		buffer = tbv_frame_alloc(buffer);
		if (!buffer) {
			free_buffers(napi);
			return -ENOMEM;
		}
		napi->buffers[i] = buffer;
	}
	tbv_channel_init(&napi->channel, engine, napi->buffers,
			 tbv_params.rail_depth);
	napi->index = index;
	napi->hook = hook;
	napi->busy_cpu = -1;
	napi->timer_at = TBV_NEVER;
	INIT_CSD(&napi->remote_wake, schedule_sender, napi);
	hrtimer_setup(&napi->timer, deadline_reached, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS);
	set_bit(NAPI_STATE_NO_BUSY_POLL, &napi->sender.state);
	tbv_netdev_add_napi(&napi->receiver, poll_receiver);
	tbv_netdev_add_napi(&napi->sender, poll_sender);
	return 0;
}

/* The channel has no rails and no QPs, and its netdev sends no more. */
void tbv_napi_destroy(struct tbv_napi *napi)
{
	napi_disable(&napi->receiver);
	napi_disable(&napi->sender);
	/* An IPI queues behind any wake-up that is still on its way. */
	kick_all_cpus_sync();
	/* This waits for a poll that has completed but not yet returned. */
	netif_napi_del(&napi->receiver);
	netif_napi_del(&napi->sender);
	hrtimer_cancel(&napi->timer);
	free_buffers(napi);
}
