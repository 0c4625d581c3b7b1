#include "recorder/queue.h"

#include <stdlib.h>

enum { BUFFER_BUDGET = 32 << 20, STALL_BUDGET = 8 << 20, EVENT_BUDGET = 4 << 20 };

void oat_queue_init(struct oat_queue *queue, size_t buffer_size)
{
	*queue = (struct oat_queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .has_work = PTHREAD_COND_INITIALIZER,
				     .has_buffer = PTHREAD_COND_INITIALIZER,
				     .buffer_size = buffer_size,
				     .buffers_left = BUFFER_BUDGET / buffer_size };
}

void oat_queue_free(struct oat_queue *queue)
{
	for (struct oat_item *item; (item = queue->spare); free(item))
		queue->spare = item->next;
	pthread_cond_destroy(&queue->has_buffer);
	pthread_cond_destroy(&queue->has_work);
	pthread_mutex_destroy(&queue->lock);
}

struct oat_item *oat_queue_event(enum oat_item_kind kind, size_t size)
{
	struct oat_item *item = malloc(sizeof *item + size);

	if (item)
		*item = (struct oat_item){ .kind = kind, .size = size };
	return item;
}

struct oat_item *oat_queue_buffer(struct oat_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	struct oat_item *item =
		!queue->spare && queue->buffers_left ? oat_queue_event(OAT_ITEM_READ, queue->buffer_size) : NULL;

	if (item) {
		queue->buffers_left--;
		queue->buffers_made++;
	} else if (queue->buffers_made) {
		while (!queue->spare)
			pthread_cond_wait(&queue->has_buffer, &queue->lock);
		item = queue->spare;
		queue->spare = item->next;
		*item = (struct oat_item){ .kind = OAT_ITEM_READ, .size = queue->buffer_size };
	}
	pthread_mutex_unlock(&queue->lock);
	return item;
}

struct oat_item *oat_queue_stalls(struct oat_queue *queue, size_t size)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->stall_bytes >= STALL_BUDGET)
		pthread_cond_wait(&queue->has_buffer, &queue->lock);
	struct oat_item *item = oat_queue_event(OAT_ITEM_STALLS, size);

	queue->stall_bytes += item ? sizeof *item + size : 0;
	pthread_mutex_unlock(&queue->lock);
	return item;
}

bool oat_queue_wants_events(struct oat_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	bool has_room = queue->event_bytes < EVENT_BUDGET;

	pthread_mutex_unlock(&queue->lock);
	return has_room;
}

static size_t event_cost(const struct oat_item *item)
{
	return item->kind == OAT_ITEM_READ || item->kind == OAT_ITEM_STALLS ? 0 : sizeof *item + item->size;
}

static void append(struct oat_item_list *list, struct oat_item *first, struct oat_item *last)
{
	*(list->first ? &list->last->next : &list->first) = first;
	list->last = last;
}

static void add(struct oat_queue *queue, struct oat_item_list *list, struct oat_item *item)
{
	item->next = NULL;
	pthread_mutex_lock(&queue->lock);
	queue->event_bytes += event_cost(item);
	append(list, item, item);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_work);
}

void oat_queue_push(struct oat_queue *queue, struct oat_item *item)
{
	add(queue, &queue->waiting, item);
}

void oat_queue_hold(struct oat_queue *queue, struct oat_item *item)
{
	add(queue, &queue->held, item);
}

void oat_queue_release(struct oat_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->held.first) {
		append(&queue->waiting, queue->held.first, queue->held.last);
		queue->held.first = NULL;
		pthread_cond_signal(&queue->has_work);
	}
	pthread_mutex_unlock(&queue->lock);
}

void oat_queue_close(struct oat_queue *queue)
{
	oat_queue_release(queue);
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_cond_signal(&queue->has_work);
	pthread_mutex_unlock(&queue->lock);
}

struct oat_item *oat_queue_pop(struct oat_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->waiting.first && !queue->is_closed)
		pthread_cond_wait(&queue->has_work, &queue->lock);
	struct oat_item *item = queue->waiting.first;

	if (item) {
		queue->waiting.first = item->next;
		queue->event_bytes -= event_cost(item);
	}
	pthread_mutex_unlock(&queue->lock);
	return item;
}

void oat_queue_give_back(struct oat_queue *queue, struct oat_item *item)
{
	pthread_mutex_lock(&queue->lock);
	if (item->kind == OAT_ITEM_READ) {
		item->next = queue->spare;
		queue->spare = item;
	} else {
		queue->stall_bytes -= item->kind == OAT_ITEM_STALLS ? sizeof *item + item->size : 0;
		free(item);
	}
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_buffer);
}
