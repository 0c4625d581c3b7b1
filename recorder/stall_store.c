#include "recorder/stall_store.h"

#include <stdlib.h>

#include "format/shaders.h"

enum oatrace_status oat_stall_store_begin_pass(struct oat_stall_store *store, const oat_stall_ports *ports,
					       uint32_t pass, struct oat_writer *writer, uint64_t ring_bytes,
					       struct oatrace_error *err)
{
	for (size_t i = 0; i < ports->count; i++) {
		/* A ring drops whole frames, so each must be a small part of it, even if it does not compress. */
		struct oat_stall_writer stalls = { writer, (uint32_t)(pass * ports->count + i), ports->items[i].stream,
						   .most_records = (size_t)(ring_bytes / 4 / OAT_STALL_SIZE) };

		stalls.stream.pass = pass;
		if (!OAT_PUSH(store->writers, stalls))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

void oat_stall_store_end_pass(struct oat_stall_store *store)
{
	for (size_t i = 0; i < store->writers.count; i++)
		oat_stall_writer_free(&store->writers.items[i]);
	free(store->writers.items);
	memset(&store->writers, 0, sizeof store->writers);
}

enum oatrace_status oat_stall_store_take(struct oat_stall_store *store, const struct oat_item *item,
					 struct oatrace_error *err)
{
	struct oat_stall_read read = { item->cpu_ns, (uint32_t)(item->size / OAT_STALL_SIZE), item->stall_status };

	store->records += read.count;
	store->drops += read.status != 0;
	return oat_stall_writer_add(&store->writers.items[item->port], read, item->bytes, err);
}

enum oatrace_status oat_stall_store_flush(struct oat_stall_store *store, struct oatrace_error *err)
{
	for (size_t i = 0; i < store->writers.count; i++)
		OAT_TRY(oat_stall_writer_flush(&store->writers.items[i], err));
	return OATRACE_OK;
}

enum oatrace_status oat_store_shaders(const char *path, struct oat_writer *writer, struct oat_journal *journal,
				      struct oatrace_error *err)
{
	struct oatrace_notes notes = oat_journal_notes(journal);
	struct oat_shaders shaders = { 0 };
	struct oatrace_error cause;
	enum oatrace_status status = OATRACE_OK;

	if (path && oat_shaders_read(&shaders, path, &notes, &cause) != OATRACE_OK)
		oat_journal_add(journal, OAT_TO_USER, "no shaders were embedded: %s", cause.message);
	else
		status = oat_shaders_embed(&shaders, writer, err);
	oat_shaders_free(&shaders);
	return status;
}
