// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Frames on their way, and queues of them. */
#include "router.h"

#include <stdlib.h>
#include <string.h>

struct frame *frame_new(const void *data, unsigned int size, uint8_t sof,
			uint8_t eof)
{
	struct frame *frame = zalloc(sizeof(*frame) + size);

	frame->size = size;
	frame->sof = sof;
	frame->eof = eof;
	if (data)
		memcpy(frame->data, data, size);
	return frame;
}

struct frame *frame_copy(const struct frame *frame)
{
	size_t size = sizeof(*frame) + frame->size;

	return memcpy(zalloc(size), frame, size);
}

void queue_push(struct queue *queue, struct frame *frame)
{
	frame->next = NULL;
	if (queue->head)
		queue->tail->next = frame;
	else
		queue->head = frame;
	queue->tail = frame;
	queue->length++;
}

struct frame *queue_pop(struct queue *queue)
{
	struct frame *frame = queue->head;

	if (frame) {
		queue->head = frame->next;
		queue->length--;
	}
	return frame;
}

struct frame *queue_due(const struct queue *queue)
{
	if (!queue->head || queue->head->due <= loop_now)
		return queue->head;
	loop_wake_at(queue->head->due);
	return NULL;
}

void queue_capture(struct queue *queue, const struct frame *frame)
{
	if (queue->length == CAPTURED_FRAMES)
		free(queue_pop(queue));
	queue_push(queue, frame_copy(frame));
}

void queue_clear(struct queue *queue)
{
	while (queue->head)
		free(queue_pop(queue));
}
