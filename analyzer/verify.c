/* Reads every byte of a file, and recomputes what its labels and index claim. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/replay.h"
#include "analyzer/stalls/whole.h"
#include "engine/equation.h"
#include "format/packets.h"
#include "format/query_packets.h"

struct verifier {
	struct oatrace_file *file;
	struct oat_index recomputed;
};

static bool labels_agree(const struct oat_label *a, const struct oat_label *b)
{
	return a->begin == b->begin && a->end == b->end && !memcmp(&a->tally, &b->tally, sizeof a->tally);
}

static enum oatrace_status check_block(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				       struct oatrace_error *err)
{
	struct verifier *verifier = user;
	const struct oat_entry *entry = parcel->entry;
	struct oat_label label = oat_block_label(parcel->block, entry->series);
	const struct oat_label *before = oat_index_total(&verifier->recomputed, label.kind, label.series);

	(void)job;
	if (!labels_agree(&label, &parcel->frame.label) || (before && label.begin < before->end))
		oat_file_damaged(verifier->file, entry->offset,
				 "the label of frame %" PRIu64 " does not match its reports", entry->sequence);
	return oat_index_add_total(&verifier->recomputed, &label) ? OATRACE_OK : oat_no_memory(err);
}

static enum oatrace_status check_stream(struct verifier *verifier, size_t stream, struct oatrace_error *err)
{
	struct oat_feed feed;
	enum oatrace_status status = oat_feed_open(&feed, verifier->file, stream, err);

	feed.checks_sums = true;

	if (status == OATRACE_OK)
		status = oat_replay(&feed, &(struct oat_step){ check_block, true }, !verifier->file->is_igt, verifier,
				    err);
	oat_feed_close(&feed);
	return status;
}

static enum oatrace_status check_equations(struct oatrace_file *file, const struct oat_stream *stream,
					   struct oatrace_error *err)
{
	struct oat_scope scope = oat_stream_scope(stream);
	struct oat_program *program;
	struct oatrace_error cause;
	enum oatrace_status status =
		oat_program_compile(&scope, stream->set.counters, stream->set.counter_count, &program, &cause);

	oat_program_free(program);
	if (status == OATRACE_ERR_FORMAT)
		oat_file_damaged(file, 0, "set %s: %s", stream->set.symbol, cause.message);
	else if (status != OATRACE_OK)
		return oat_fail(err, status, "%s: %s", file->input.name, cause.message);
	return OATRACE_OK;
}

static enum oatrace_status check_queries(struct oatrace_file *file, uint32_t stream, struct oatrace_error *err)
{
	struct oat_query_reader reader;
	struct oat_query_event event;
	enum oatrace_status status = oat_query_reader_open(&reader, file, stream, err);

	while (status == OATRACE_OK)
		status = oat_query_reader_next(&reader, &event, err);
	oat_query_reader_close(&reader);
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status check_packets(struct verifier *verifier, const struct oat_entry *entry,
					 struct oat_frame *frame, struct oatrace_error *err)
{
	const Oatrace__Packet *packet;
	struct oatrace_error cause;
	enum oatrace_status status = OATRACE_OK;

	OAT_TRY(oat_file_load(verifier->file, entry, frame, err));
	for (size_t cursor = 0; status == OATRACE_OK;)
		status = oat_frame_next(frame, &cursor, &packet, &cause);
	status = oat_file_survive(verifier->file, entry, status, &cause, err);
	return oat_index_add_total(&verifier->recomputed, &frame->label) ? status : oat_no_memory(err);
}

static enum oatrace_status verify(struct verifier *verifier, struct oat_frame *frame, struct oatrace_error *err)
{
	struct oatrace_file *file = verifier->file;
	const struct oat_index *index = &file->index;

	for (size_t i = 0; i < file->metadata.streams.count; i++) {
		OAT_TRY(check_equations(file, file->metadata.streams.items[i], err));
		OAT_TRY(check_stream(verifier, i, err));
		OAT_TRY(check_queries(file, (uint32_t)i, err));
	}
	if (file->is_igt)
		return OATRACE_OK;
	OAT_TRY(oat_verify_stalls(file, err));
	for (size_t i = 0; i < index->entries.count; i++) {
		const struct oat_entry *entry = &index->entries.items[i];
		enum oatrace_status status = entry->kind == OATRACE__LABEL__KIND__REPORTS
						     ? OATRACE_OK
						     : check_packets(verifier, entry, frame, err);

		if (status > OATRACE_END)
			return status;
	}
	bool agrees = index->totals.count == verifier->recomputed.totals.count;

	for (size_t i = 0; agrees && i < index->totals.count; i++) {
		const struct oat_label *claimed = &index->totals.items[i];
		const struct oat_label *found = oat_index_total(&verifier->recomputed, claimed->kind, claimed->series);

		agrees = found && labels_agree(claimed, found);
	}
	if (!agrees)
		oat_file_damaged(file, file->input.size, "the totals of its index do not match its frames");
	return OATRACE_OK;
}

enum oatrace_status oatrace_file_verify(struct oatrace_file *file, struct oatrace_error *err)
{
	struct verifier verifier = { .file = file };
	struct oat_frame frame = { 0 };
	enum oatrace_status status = verify(&verifier, &frame, err);

	oat_frame_free(&frame);
	oat_index_free(&verifier.recomputed);
	return status;
}
