#include "recorder/ring.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "recorder/control.h"
#include "recorder/destination.h"
#include "recorder/stall_store.h"

struct oat_ring_frame {
	struct oat_ring_frame *next, *previous;
	uint64_t cpu_ns;
	atomic_uint references;
	size_t size;
	uint8_t bytes[];
};

static void unref(struct oat_ring_frame *frame)
{
	if (atomic_fetch_sub(&frame->references, 1) == 1)
		free(frame);
}

static void drop_oldest(struct oat_ring *ring)
{
	struct oat_ring_frame *frame = ring->oldest;

	ring->oldest = frame->next;
	*(frame->next ? &frame->next->previous : &ring->newest) = NULL;
	ring->bytes -= sizeof *frame + frame->size;
	ring->frame_count--;
	unref(frame);
}

enum oatrace_status oat_ring_add(struct oat_ring *ring, const void *frame, size_t size, uint64_t cpu_ns,
				 struct oatrace_error *err)
{
	while (ring->oldest && ring->bytes + sizeof(struct oat_ring_frame) + size > ring->capacity)
		drop_oldest(ring);
	struct oat_ring_frame *copy = malloc(sizeof *copy + size);

	if (!copy)
		return oat_no_memory(err);
	*copy = (struct oat_ring_frame){ .previous = ring->newest, .cpu_ns = cpu_ns, .references = 1, .size = size };
	memcpy(copy->bytes, frame, size);
	for (; copy->previous && copy->previous->cpu_ns > cpu_ns; copy->previous = copy->previous->previous)
		copy->next = copy->previous;
	*(copy->previous ? &copy->previous->next : &ring->oldest) = copy;
	*(copy->next ? &copy->next->previous : &ring->newest) = copy;
	ring->bytes += sizeof *copy + size;
	ring->frame_count++;
	return OATRACE_OK;
}

static bool take_frames(const struct oat_ring *ring, struct oat_dump *dump)
{
	dump->ring = ring;
	dump->frame_count = 0;
	dump->frames = calloc(ring->frame_count + 1, sizeof *dump->frames);
	for (struct oat_ring_frame *frame = ring->oldest; dump->frames && frame; frame = frame->next) {
		frame->references++;
		dump->frames[dump->frame_count++] = frame;
	}
	return dump->frames != NULL;
}

/* Lets go of every frame, whatever the status that comes in and whatever happens. */
static enum oatrace_status write_frames(struct oat_dump *dump, struct oat_sink sink, enum oatrace_status status,
					struct oatrace_error *err)
{
	struct oat_writer_options options = { .sink = sink, .id = oat_recording_id() };
	struct oat_writer *writer = NULL;

	if (status == OATRACE_OK)
		status = oat_writer_open(&options, dump->ring->metadata, &writer, err);
	for (size_t i = 0; i < dump->frame_count; i++) {
		if (status == OATRACE_OK)
			status = oat_writer_copy_frame(writer, dump->frames[i]->bytes, dump->frames[i]->size, err);
		unref(dump->frames[i]);
	}
	if (status == OATRACE_OK)
		status = oat_store_shaders(dump->ring->shaders, writer, dump->ring->journal, err);
	if (status == OATRACE_OK)
		status = oat_writer_finish(writer, err);
	oat_writer_destroy(writer);
	free(dump->frames);
	return status;
}

enum oatrace_status oat_ring_write(struct oat_ring *ring, struct oat_sink sink, struct oatrace_error *err)
{
	struct oat_dump dump;

	return take_frames(ring, &dump) ? write_frames(&dump, sink, OATRACE_OK, err) : oat_no_memory(err);
}

static enum oatrace_status send_piece(void *user, const void *bytes, size_t size, struct oatrace_error *err)
{
	const struct oat_dump *dump = user;

	return oat_answer_piece(dump->connection, bytes, size, err);
}

static enum oatrace_status write_file(struct oat_dump *dump, struct oatrace_error *err)
{
	struct oat_output output;
	enum oatrace_status status = oat_recording_open(&output, dump->path, err);

	return oat_recording_close(&output, write_frames(dump, oat_output_sink(&output), status, err), err);
}

static void conclude(const struct oat_ring *ring, int connection, const char *path, const struct oatrace_error *result)
{
	if (connection >= 0)
		oat_answer_end(connection, result);
	if (result->status != OATRACE_OK)
		oat_journal_add(ring->journal, OAT_TO_USER, "a dump failed: %s", result->message);
	else if (path)
		oat_journal_add(ring->journal, OAT_TO_USER, "dumped the ring to %s", path);
}

static void *run(void *user)
{
	struct oat_dump *dump = user;
	struct oatrace_error result = { OATRACE_OK, "" };

	result.status = dump->path ? write_file(dump, &result)
				   : write_frames(dump, (struct oat_sink){ send_piece, dump }, OATRACE_OK, &result);
	conclude(dump->ring, dump->connection, dump->path, &result);
	dump->is_done = true;
	return NULL;
}

/* run.oat gives run.1.oat, run.2.oat, ... A pipe or a device has no folder of its own to put them in. */
static char *next_name(struct oat_ring *ring)
{
	struct stat file;
	bool is_special = !strcmp(ring->output, "-") || (!stat(ring->output, &file) && !S_ISREG(file.st_mode));
	const char *output = is_special ? "oatrace" : ring->output;
	size_t length = strlen(output), size = length + 32;
	char *name = malloc(size);

	if (length > 4 && !strcasecmp(output + length - 4, ".oat"))
		length -= 4;
	while (name && snprintf(name, size, "%.*s.%u.oat", (int)length, output, ++ring->dump_number) &&
	       !lstat(name, &file))
		continue;
	return name;
}

static void finish(struct oat_dump *dump)
{
	oat_thread_join(&dump->thread);
	free(dump->path);
	dump->path = NULL;
}

static enum oatrace_status start(struct oat_ring *ring, int connection, struct oatrace_error *err)
{
	struct oat_dump *dump = ring->dumps;

	while (dump < ring->dumps + OAT_MAX_DUMPS && dump->thread.running && !dump->is_done)
		dump++;
	if (dump == ring->dumps + OAT_MAX_DUMPS)
		return oat_fail(err, OATRACE_ERR_BUSY, "%d dumps are under way; try again when one is done",
				OAT_MAX_DUMPS);
	finish(dump);
	dump->is_done = false;
	dump->connection = connection;
	if ((connection < 0 && !(dump->path = next_name(ring))) || !take_frames(ring, dump))
		return oat_no_memory(err);
	enum oatrace_status status = oat_thread_start(&dump->thread, "oat-dump", run, dump, err);

	return status == OATRACE_OK ? status : write_frames(dump, (struct oat_sink){ 0 }, status, err);
}

void oat_ring_dump(struct oat_ring *ring, int connection)
{
	struct oatrace_error failure;

	if (start(ring, connection, &failure) != OATRACE_OK)
		conclude(ring, connection, NULL, &failure);
}

void oat_ring_free(struct oat_ring *ring)
{
	for (size_t i = 0; i < OAT_MAX_DUMPS; i++)
		finish(&ring->dumps[i]);
	while (ring->oldest)
		drop_oldest(ring);
}
