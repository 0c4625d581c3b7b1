#include "analyzer/ledger.h"

#include <stdlib.h>
#include <unistd.h>

/* A summary has four ledgers at once. */
enum { HELD_BYTES = 6 << 20, WRITTEN_BYTES = 64 << 10 };

struct oat_ledger_place {
	uint32_t number; /* of the record that is there */
	bool is_changed; /* since the file had it */
};

void oat_ledger_free(struct oat_ledger *ledger)
{
	if (ledger->has_file)
		close(ledger->file.fd);
	oat_buffer_free(&ledger->held);
	oat_buffer_free(&ledger->read);
	free(ledger->places.items);
}

static uint32_t place_of(const struct oat_ledger *ledger, uint32_t number)
{
	return number < ledger->places.count ? number : number % (uint32_t)(HELD_BYTES / ledger->record_size);
}

/* Records mostly leave in the order of their numbers, so those that follow are written along. */
static enum oatrace_status save(struct oat_ledger *ledger, uint32_t place, struct oatrace_error *err)
{
	struct oat_ledger_place *run = &ledger->places.items[place];
	size_t size = ledger->record_size, count = 0;

	if (!ledger->has_file)
		OAT_TRY(oat_temporary_open(&ledger->file, err));
	ledger->has_file = true;
	while (place + count < ledger->places.count && count * size < WRITTEN_BYTES && run[count].is_changed &&
	       run[count].number == run->number + count)
		run[count++].is_changed = false;
	return oat_temporary_write(&ledger->file, (uint64_t)run->number * size, ledger->held.bytes + place * size,
				   count * size, err);
}

enum oatrace_status oat_ledger_put(struct oat_ledger *ledger, uint32_t number, const void *record,
				   struct oatrace_error *err)
{
	uint32_t place = place_of(ledger, number);
	size_t size = ledger->record_size;

	for (; ledger->places.count <= place; ledger->held.size += size) {
		char *room = oat_buffer_room(&ledger->held, size);
		struct oat_ledger_place blank = { (uint32_t)ledger->places.count, false };

		if (!room || !OAT_PUSH(ledger->places, blank))
			return oat_no_memory(err);
		memset(room, 0, size);
	}
	if (ledger->places.items[place].number != number && ledger->places.items[place].is_changed)
		OAT_TRY(save(ledger, place, err));
	ledger->places.items[place] = (struct oat_ledger_place){ number, true };
	memcpy(ledger->held.bytes + place * size, record, size);
	return OATRACE_OK;
}

/* A hole in the file reads as zeros. */
enum oatrace_status oat_ledger_get(struct oat_ledger *ledger, uint32_t number, void *record, struct oatrace_error *err)
{
	uint32_t place = place_of(ledger, number);
	size_t size = ledger->record_size;

	if (place < ledger->places.count && ledger->places.items[place].number == number) {
		memcpy(record, ledger->held.bytes + place * size, size);
	} else if ((uint64_t)number * size < ledger->file.size) {
		OAT_TRY(oat_input_read(&ledger->file, (uint64_t)number * size, size, &ledger->read, err));
		memcpy(record, ledger->read.bytes, size);
	} else {
		memset(record, 0, size);
	}
	return OATRACE_OK;
}
