#include "analyzer/markers.h"

#include <stdlib.h>

#include "analyzer/view.h"
#include "format/packets.h"

enum {
	MOST_QUEUED = 1 << 20,
	MOST_SEARCHED = 256, /* open ranges of a name, for one from the same thread */
};

enum { NAME_BITS = 18, KIND_BITS = 2, LOSS_BEGINS = OAT_MARK_END + 1 };

_Static_assert(OAT_MAX_GROUPS <= 1 << NAME_BITS, "a queued marker must hold any name's number");

struct oat_queued_marker {
	uint64_t cpu_ns, thread;
	uint64_t rest; /* from the top: its place in the file, which breaks ties, its name and its kind */
};

struct oat_open_marker {
	uint64_t cpu_ns, thread;
	uint32_t next; /* the slot, plus 1, of the one of that name that began before it; or of the next unused slot */
	uint32_t losses; /* before it */
};

/* Markers come from many threads, so they are stored only roughly in order. The frames' times say how roughly. */
enum oatrace_status oat_markers_open(struct oat_marker_walk *walk, struct oatrace_file *file, uint32_t pass,
				     struct oatrace_error *err)
{
	size_t count = file->index.entries.count;

	*walk = (struct oat_marker_walk){
		.cursor = { .file = file, .kind = OATRACE__LABEL__KIND__MARKERS, .series = pass },
		.frame_floors = malloc((count + 1) * sizeof *walk->frame_floors)
	};
	if (!walk->frame_floors)
		return oat_no_memory(err);
	walk->frame_floors[count] = UINT64_MAX;
	while (count--) {
		const struct oat_entry *entry = &file->index.entries.items[count];
		bool is_ours = entry->kind == walk->cursor.kind && entry->series == pass;

		walk->frame_floors[count] = OAT_MIN(walk->frame_floors[count + 1], is_ours ? entry->begin : UINT64_MAX);
	}
	return OATRACE_OK;
}

void oat_markers_free(struct oat_marker_walk *walk)
{
	oat_cursor_free(&walk->cursor);
	oat_names_free(&walk->names);
	free(walk->queue.items);
	free(walk->frame_floors);
	free(walk->open.items);
	free(walk->latest_open.items);
}

/* By the end, the queue is empty and every range is closed. */
void oat_markers_rewind(struct oat_marker_walk *walk)
{
	oat_cursor_rewind(&walk->cursor);
	walk->is_read = false;
	walk->open.count = walk->unused_slot = walk->leftover_name = walk->losses = 0;
}

static enum oatrace_status too_many(const struct oat_marker_walk *walk, int limit, const char *what,
				    struct oatrace_error *err)
{
	return oat_fail(err, OATRACE_ERR_LIMIT, "%s has more than %d %s", walk->cursor.file->input.name, limit, what);
}

static bool is_earlier(const struct oat_queued_marker *a, const struct oat_queued_marker *b)
{
	return a->cpu_ns != b->cpu_ns ? a->cpu_ns < b->cpu_ns : a->rest < b->rest;
}

/* Fills the hole at `place` of a heap. */
static void sift_up(struct oat_queued_marker *heap, size_t place, struct oat_queued_marker marker)
{
	for (; place && is_earlier(&marker, &heap[(place - 1) / 2]); place = (place - 1) / 2)
		heap[place] = heap[(place - 1) / 2];
	heap[place] = marker;
}

static struct oat_queued_marker dequeue(struct oat_marker_walk *walk)
{
	struct oat_queued_marker *heap = walk->queue.items, first = *heap;
	size_t count = --walk->queue.count, hole = 0;

	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += is_earlier(&heap[child + 1], &heap[child]) && child + 1 < count;
		heap[hole] = heap[child];
	}
	sift_up(heap, hole, heap[count]);
	return first;
}

static enum oatrace_status enqueue(struct oat_marker_walk *walk, struct oat_marker marker, unsigned kind,
				   struct oatrace_error *err)
{
	size_t name;

	if (!oat_names_add(&walk->names, marker.name, strlen(marker.name), &name) ||
	    (name == walk->latest_open.count && !OAT_PUSH(walk->latest_open, 0)))
		return oat_no_memory(err);
	if (name == OAT_MAX_GROUPS)
		return too_many(walk, OAT_MAX_GROUPS, "different marker names", err);
	if (walk->queue.count == MOST_QUEUED)
		return too_many(walk, MOST_QUEUED, "markers out of order", err);
	struct oat_queued_marker queued = { OAT_MAX(OAT_MIN(marker.cpu_ns, UINT64_MAX - 1), 1u),
					    (uint64_t)marker.pid << 32 | marker.thread,
					    (walk->queued_count++ << NAME_BITS | name) << KIND_BITS | kind };

	if (!OAT_RESERVE(walk->queue, walk->queue.count + 1))
		return oat_no_memory(err);
	sift_up(walk->queue.items, walk->queue.count++, queued);
	return OATRACE_OK;
}

static enum oatrace_status enqueue_packet(struct oat_marker_walk *walk, const Oatrace__Marker *message,
					  struct oatrace_error *err)
{
	struct oat_marker marker;

	OAT_TRY(oat_get_marker(message, &marker, err));
	return enqueue(walk, marker, marker.kind, err);
}

static enum oatrace_status enqueue_loss(void *user, struct oat_loss loss, struct oatrace_error *err)
{
	struct oat_marker_walk *walk = user;
	struct oatrace_file *file = walk->cursor.file;

	if (!__atomic_exchange_n(&file->has_lost_markers, true, __ATOMIC_RELAXED))
		oat_note(&file->options.notes,
			 "damage may have taken markers of %s; the ranges named " OAT_LOST_MARKERS " tell when",
			 file->input.name);
	OAT_TRY(enqueue(walk, (struct oat_marker){ loss.begin, .name = OAT_LOST_MARKERS }, LOSS_BEGINS, err));
	return enqueue(walk, (struct oat_marker){ loss.end, .name = OAT_LOST_MARKERS }, OAT_MARK_END, err);
}

static enum oatrace_status enqueue_frame(struct oat_marker_walk *walk, struct oatrace_error *err)
{
	struct oat_cursor *cursor = &walk->cursor;
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	cursor->take_loss = enqueue_loss;
	cursor->user = walk;
	do {
		status = oat_cursor_next(cursor, &packet, err);
		if (status == OATRACE_OK && packet->marker)
			status = enqueue_packet(walk, packet->marker, err);
	} while (status == OATRACE_OK && cursor->position < cursor->frame.body_size);
	walk->is_read = status == OATRACE_END;
	walk->settled_ns = walk->frame_floors[cursor->next_entry];
	return walk->is_read ? OATRACE_OK : status;
}

static enum oatrace_status open_range(struct oat_marker_walk *walk, const struct oat_queued_marker *marker,
				      struct oat_marker_edge *edge, struct oatrace_error *err)
{
	if (walk->open.count == OAT_MAX_OPEN && !walk->unused_slot)
		return too_many(walk, OAT_MAX_OPEN, "markers open at once; is an end missing?", err);
	if (!walk->unused_slot && !OAT_PUSH(walk->open, (struct oat_open_marker){ 0 }))
		return oat_no_memory(err);
	edge->slot = (walk->unused_slot ? walk->unused_slot : (uint32_t)walk->open.count) - 1;
	walk->unused_slot = walk->open.items[edge->slot].next;
	walk->open.items[edge->slot] = (struct oat_open_marker){ marker->cpu_ns, marker->thread,
								 walk->latest_open.items[edge->name], walk->losses };
	walk->latest_open.items[edge->name] = edge->slot + 1;
	return OATRACE_OK;
}

static void close_range(struct oat_marker_walk *walk, uint64_t thread, struct oat_marker_edge *edge)
{
	uint32_t *link = &walk->latest_open.items[edge->name];
	unsigned searched = 0;

	for (uint32_t *next = link; *next && searched++ < MOST_SEARCHED; next = &walk->open.items[*next - 1].next) {
		if (walk->open.items[*next - 1].thread == thread) {
			link = next;
			break;
		}
	}
	edge->begin_ns = 0;
	if (!*link)
		return;
	struct oat_open_marker *open = &walk->open.items[edge->slot = *link - 1];

	edge->begin_ns = open->cpu_ns;
	edge->spans_loss = open->losses != walk->losses;
	*link = open->next;
	open->next = walk->unused_slot;
	walk->unused_slot = edge->slot + 1;
}

static enum oatrace_status settle_next(struct oat_marker_walk *walk, struct oatrace_error *err)
{
	while (!walk->is_read && (!walk->queue.count || walk->queue.items->cpu_ns > walk->settled_ns))
		OAT_TRY(enqueue_frame(walk, err));
	return OATRACE_OK;
}

enum oatrace_status oat_markers_next(struct oat_marker_walk *walk, struct oat_marker_edge *edge,
				     struct oatrace_error *err)
{
	OAT_TRY(settle_next(walk, err));
	if (walk->queue.count) {
		struct oat_queued_marker marker = dequeue(walk);
		unsigned kind = marker.rest % (1 << KIND_BITS);

		*edge = (struct oat_marker_edge){ kind == LOSS_BEGINS ? OAT_MARK_BEGIN : kind,
						  (marker.rest >> KIND_BITS) % (1 << NAME_BITS), marker.cpu_ns,
						  .begin_ns = marker.cpu_ns };
		if (edge->kind == OAT_MARK_END)
			close_range(walk, marker.thread, edge);
		if (edge->kind == OAT_MARK_BEGIN)
			OAT_TRY(open_range(walk, &marker, edge, err));
		walk->losses += kind == LOSS_BEGINS;
		return OATRACE_OK;
	}
	while (walk->leftover_name < walk->latest_open.count && !walk->latest_open.items[walk->leftover_name])
		walk->leftover_name++;
	if (walk->leftover_name == walk->latest_open.count)
		return OATRACE_END;
	*edge = (struct oat_marker_edge){ OAT_MARK_END, walk->leftover_name, .cpu_ns = UINT64_MAX };
	close_range(walk, 0, edge);
	return OATRACE_OK;
}

enum oatrace_status oat_markers_open_at(struct oat_marker_walk *walk, uint64_t cpu_ns,
					enum oatrace_status (*take)(void *user, const struct oat_marker *begin,
								    struct oatrace_error *err),
					void *user, struct oatrace_error *err)
{
	struct oat_marker_edge edge;

	OAT_TRY(settle_next(walk, err));
	while (walk->queue.count && walk->queue.items->cpu_ns < cpu_ns) {
		OAT_TRY(oat_markers_next(walk, &edge, err));
		OAT_TRY(settle_next(walk, err));
	}
	for (size_t name = 0; name < walk->latest_open.count; name++) {
		if (!strcmp(walk->names.list.items[name].text, OAT_LOST_MARKERS))
			continue;
		for (uint32_t slot = walk->latest_open.items[name]; slot; slot = walk->open.items[slot - 1].next) {
			const struct oat_open_marker *open = &walk->open.items[slot - 1];
			struct oat_marker begin = { open->cpu_ns, OAT_MARK_BEGIN, (uint32_t)(open->thread >> 32),
						    (uint32_t)open->thread, walk->names.list.items[name].text };

			OAT_TRY(take(user, &begin, err));
		}
	}
	return OATRACE_OK;
}
