#include "recorder/stall_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The topology describes only the first GT, and another may have more cores. Room that is not used costs nothing. */
enum { FEWEST_CORES = 64 };

struct oat_stall_tap {
	const struct oat_stall_port *port;
	bool is_dead, was_reset;
};

/* Each read starts again at the lowest core, so a buffer that cannot take them all would starve the highest. */
enum oatrace_status oat_stall_reader_start(struct oat_stall_reader *reader, const oat_stall_ports *ports,
					   struct oat_queue *queue, struct oat_journal *journal,
					   struct oatrace_error *err)
{
	*reader = (struct oat_stall_reader){ queue, journal, .checked_at = oat_now(CLOCK_MONOTONIC) };
	for (size_t i = 0; i < ports->count; i++) {
		size_t cores = oat_topology_cores(&ports->items[i].gpu->device.topology);

		reader->buffer_size =
			OAT_MAX(reader->buffer_size, OAT_MAX(cores, (size_t)FEWEST_CORES) * ports->items[i].core_bytes);
	}
	reader->taps = calloc(ports->count + 1, sizeof *reader->taps);
	reader->buffer = malloc(reader->buffer_size + 1);
	if (!reader->taps || !reader->buffer)
		return oat_no_memory(err);
	for (const struct oat_stall_port *port = ports->items; reader->tap_count < ports->count; port++) {
		int code = oat_stall_port_start(port);

		if (code)
			return oat_gpu_fail(port->gpu, code, "start an EU-stall stream", err);
		reader->taps[reader->tap_count++].port = port;
		reader->alive++;
	}

	/* The first read marks the start of the capture, so it does not wait for a thread to be scheduled. */
	oat_stall_reader_serve(reader);
	return OATRACE_OK;
}

void oat_stall_reader_free(struct oat_stall_reader *reader)
{
	free(reader->taps);
	free(reader->buffer);
	*reader = (struct oat_stall_reader){ 0 };
}

static void give_up(struct oat_stall_reader *reader, struct oat_stall_tap *tap, int code)
{
	struct oatrace_error fault;

	tap->is_dead = true;
	reader->alive--;
	oat_gpu_fail(tap->port->gpu, code, "read its EU stalls", &fault);
	oat_journal_fault(reader->journal, &fault);
}

/* After a reset of the GPU, every read fails as if it had vanished, until the stream is started again. */
static bool recover(struct oat_stall_reader *reader, const struct oat_stall_tap *tap)
{
	if (tap->was_reset || oat_stall_port_start(tap->port))
		return false;
	oat_journal_add(reader->journal, OAT_TO_BOTH, "the GPU at %s was reset, which lost some EU stalls",
			tap->port->gpu->device.pci_address);
	return true;
}

/*
 * One read, and true if another should follow at once. While the queue is full this waits, so the kernel's buffers fill
 * and the kernel itself reports the drop.
 */
static bool read_once(struct oat_stall_reader *reader, struct oat_stall_tap *tap)
{
	if (tap->is_dead)
		return false;
	ssize_t got = read(tap->port->fd, reader->buffer, reader->buffer_size);
	int code = got >= 0 || errno == EAGAIN || errno == EINTR ? 0 : errno;
	uint64_t cpu_ns = oat_now(CLOCK_BOOTTIME);
	size_t size = got < 0 ? 0 : (size_t)got;
	uint32_t status = code == EIO				   ? OATRACE_STALLS_DROPPED
			  : code == ENODEV && recover(reader, tap) ? OATRACE_STALLS_RESET
								   : 0;
	struct oat_item *item = !code || status ? oat_queue_stalls(reader->queue, size) : NULL;

	if (!item) {
		give_up(reader, tap, code && !status ? code : ENOMEM);
		return false;
	}
	tap->was_reset = status == OATRACE_STALLS_RESET;
	item->cpu_ns = cpu_ns;
	item->port = (uint32_t)(tap - reader->taps);
	item->stall_status = status;
	memcpy(item->bytes, reader->buffer, size);
	oat_queue_push(reader->queue, item);
	return status || size >= tap->port->core_bytes;
}

/* A wedged GPU gives no records, just as an idle one does, so it must be asked. */
static void check_gpus(struct oat_stall_reader *reader)
{
	for (struct oat_stall_tap *tap = reader->taps; tap < reader->taps + reader->tap_count; tap++) {
		int code = tap->is_dead ? 0 : oat_stall_port_check(tap->port);

		if (oat_gpu_is_lost(code))
			give_up(reader, tap, code);
	}
}

static bool read_all(struct oat_stall_reader *reader)
{
	bool has_more = false;

	for (size_t i = 0; i < reader->tap_count; i++)
		has_more |= read_once(reader, &reader->taps[i]);
	return has_more;
}

void oat_stall_reader_serve(struct oat_stall_reader *reader)
{
	uint64_t now = reader->alive ? oat_now(CLOCK_MONOTONIC) : 0;

	if (!reader->alive || now < reader->due_at)
		return;
	if (read_all(reader)) {
		reader->due_at = now;
		return;
	}
	reader->due_at = now + OAT_STALL_POLL;
	if (now - reader->checked_at < OAT_NS_PER_S)
		return;
	reader->checked_at = now;
	check_gpus(reader);
}

/* Naps are counted as well as time, so that this ends even on a clock that stands still. */
bool oat_stall_reader_wait(struct oat_stall_reader *reader, int bell, uint64_t ns)
{
	while (reader->alive && ns) {
		uint64_t start = oat_now(CLOCK_MONOTONIC);
		uint64_t nap = OAT_MIN(ns, reader->due_at - OAT_MIN(reader->due_at, start));

		if (oat_bell_wait(bell, nap))
			return true;
		oat_stall_reader_serve(reader);
		uint64_t spent = oat_now(CLOCK_MONOTONIC) - start;

		ns -= OAT_MIN(ns, OAT_MAX(spent, nap));
	}
	return oat_bell_wait(bell, ns);
}

/* One read takes everything, unless it only tells of a drop. */
void oat_stall_reader_drain(struct oat_stall_reader *reader)
{
	if (read_all(reader))
		read_all(reader);
	check_gpus(reader);
}
