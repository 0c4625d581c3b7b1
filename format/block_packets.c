#include "engine/sums.h"
#include "format/codec.h"
#include "format/packets.h"

enum { FEWEST_SUMMED_ROWS = 256 }; /* fewer are unpacked as quickly, and the sums would add much to their size */

struct oat_label oat_block_label(const struct oat_block *block, uint32_t stream)
{
	return (struct oat_label){ .kind = OATRACE__LABEL__KIND__REPORTS,
				   .series = stream,
				   .begin = block->start,
				   .end = block->ticks[block->rows],
				   .tally = oat_block_tally(block) };
}

static bool put_stamps(const oat_stamps *stamps, bool as_differences, uint32_t **rows, uint64_t **values,
		       struct oat_arena *scratch)
{
	struct oat_stamp before = { 0 };

	*rows = OAT_NEW(scratch, uint32_t, stamps->count);
	*values = OAT_NEW(scratch, uint64_t, stamps->count);
	for (size_t i = 0; *rows && *values && i < stamps->count; before = stamps->items[i++]) {
		(*rows)[i] = stamps->items[i].row - before.row;
		(*values)[i] = stamps->items[i].value - (as_differences ? before.value : 0);
	}
	return *rows && *values;
}

static bool put_breaks(const struct oat_block *block, Oatrace__Reports *message, struct oat_arena *scratch)
{
	message->n_breaks = block->breaks.count;
	message->breaks = oat_new_messages(scratch, &oatrace__break__descriptor, block->breaks.count);
	for (size_t i = 0; message->breaks && i < block->breaks.count; i++) {
		const struct oat_break *next = &block->breaks.items[i];

		OAT_PUT(message->breaks[i], row, next->row);
		OAT_PUT(message->breaks[i], rows, next->rows);
		message->breaks[i]->has_resume = next->is_gap;
		message->breaks[i]->resume = next->resume - block->start;
	}
	return message->breaks;
}

static bool put_reports(const struct oat_block *block, Oatrace__Reports *message, struct oat_arena *scratch)
{
	size_t raw_size = (size_t)block->rows * block->stream->layout.size;
	struct oat_packed packed;

	if (!block->rows)
		return true;
	if (!oat_pack_block(block, scratch, &packed))
		return false;
	if (packed.control_size + packed.words_size < raw_size) {
		message->has_control = message->has_words = true;
		message->control = (ProtobufCBinaryData){ packed.control_size, packed.control };
		message->words = (ProtobufCBinaryData){ packed.words_size, packed.words };
		return true;
	}
	message->has_raw = true;
	message->raw = (ProtobufCBinaryData){ raw_size, oat_arena_raw(scratch, raw_size) };
	if (message->raw.data)
		oat_block_store(block, message->raw.data);
	return message->raw.data;
}

static bool is_one_run(const struct oat_block *block)
{
	return block->runs.count == 1 && !block->breaks.count;
}

void oat_put_block(struct oat_buffer *body, const struct oat_block *block, struct oat_arena *scratch)
{
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Reports message = OATRACE__REPORTS__INIT;
	struct oat_sums sums = { 0 };

	if (is_one_run(block) && block->rows >= FEWEST_SUMMED_ROWS) {
		oat_sum_block(&sums, block);
		message.sums = sums.raw;
		message.n_sums = block->stream->layout.counter_count;
	}
	packet.reports = &message;
	message.has_previous = true;
	message.previous = (ProtobufCBinaryData){ block->stream->layout.size, (uint8_t *)block->previous };
	OAT_PUT(&message, context, block->start_context);
	message.n_status_rows = message.n_statuses = block->statuses.count;
	message.n_read_rows = message.n_read_times = block->reads.count;
	if (put_reports(block, &message, scratch) && put_breaks(block, &message, scratch) &&
	    put_stamps(&block->statuses, false, &message.status_rows, &message.statuses, scratch) &&
	    put_stamps(&block->reads, true, &message.read_rows, &message.read_times, scratch))
		oat_put_packet(body, &packet);
	else
		body->failed = true;
}

static enum oatrace_status get_stamps(oat_stamps *stamps, bool as_differences, const uint32_t *rows,
				      const uint64_t *values, size_t count, uint32_t last_row,
				      struct oatrace_error *err)
{
	struct oat_stamp stamp = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (rows[i] > last_row - stamp.row)
			return oat_fail(err, OATRACE_ERR_FORMAT, "a status or a read lies outside its reports");
		stamp = (struct oat_stamp){ stamp.row + rows[i], values[i] + (as_differences ? stamp.value : 0) };
		if (!OAT_PUSH(*stamps, stamp))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

static bool get_reports(const Oatrace__Reports *message, struct oat_block *block)
{
	struct oat_packed packed = { message->control.data, message->words.data, message->control.len,
				     message->words.len };
	size_t size = block->stream->layout.size;
	const uint8_t *rows[OAT_BLOCK_ROWS];

	if (message->has_control)
		return oat_unpack_block(block, &packed);
	if (message->raw.len != block->rows * size)
		return false;
	for (size_t row = 0; row < block->rows; row++)
		rows[row] = message->raw.data + row * size;
	oat_block_load(block, rows);
	return true;
}

enum oatrace_status oat_get_block(const Oatrace__Reports *message, const struct oat_label *label,
				  struct oat_block *block, struct oatrace_error *err)
{
	if (label->tally.reports > OAT_BLOCK_ROWS || message->n_statuses > OAT_BLOCK_ROWS ||
	    message->n_read_times > OAT_BLOCK_ROWS)
		return oat_fail(err, OATRACE_ERR_FORMAT, "it has more than %d reports, statuses or reads",
				OAT_BLOCK_ROWS);
	if (message->previous.len != block->stream->layout.size || message->context > OATRACE_CONTEXT_UNKNOWN ||
	    message->n_statuses != message->n_status_rows || message->n_read_times != message->n_read_rows ||
	    message->n_breaks > label->tally.reports)
		return oat_fail(err, OATRACE_ERR_FORMAT, "its reports do not fit their stream");
	block->rows = (uint32_t)label->tally.reports;
	block->start = label->begin;
	block->start_context = message->context;
	memcpy(block->previous, message->previous.data, message->previous.len);
	if (!get_reports(message, block))
		return oat_fail(err, OATRACE_ERR_FORMAT, "its reports cannot be unpacked");
	for (size_t i = 0; i < message->n_breaks; i++) {
		const Oatrace__Break *next = message->breaks[i];

		if (!OAT_PUSH(block->breaks, (struct oat_break){ next->row, next->rows, next->has_resume,
								 label->begin + next->resume }))
			return oat_no_memory(err);
	}
	OAT_TRY(get_stamps(&block->statuses, false, message->status_rows, message->statuses, message->n_statuses,
			   block->rows, err));
	OAT_TRY(get_stamps(&block->reads, true, message->read_rows, message->read_times, message->n_read_times,
			   block->rows, err));
	OAT_TRY(oat_block_resolve(block, err));
	if (block->ticks[block->rows] != label->end)
		return oat_fail(err, OATRACE_ERR_FORMAT, "its reports do not end when its label says");
	return OATRACE_OK;
}

bool oat_sums_agree(const Oatrace__Reports *message, const struct oat_block *block)
{
	struct oat_sums sums = { 0 };

	if (!message->n_sums)
		return true;
	oat_sum_block(&sums, block);
	return is_one_run(block) && message->n_sums == block->stream->layout.counter_count &&
	       !memcmp(sums.raw, message->sums, message->n_sums * sizeof *sums.raw);
}

enum oatrace_status oat_get_summed_block(const Oatrace__Reports *message, const struct oat_label *label,
					 struct oat_block *block, struct oatrace_error *err)
{
	if (message->n_sums != block->stream->layout.counter_count ||
	    message->sums[OAT_TIME] != label->end - label->begin || message->context > OATRACE_CONTEXT_UNKNOWN)
		return oat_fail(err, OATRACE_ERR_FORMAT, "its sums do not fit its stream");
	for (uint32_t field = 0; field < message->n_sums; field++) {
		for (unsigned half = 0; half < 2; half++)
			*(block->planes[field][half] = oat_block_plane(block, field, half)) =
				(uint32_t)(message->sums[field] >> 32 * half);
	}
	block->rows = 1;
	block->ticks[0] = block->start = label->begin;
	block->ticks[1] = label->end;
	return OAT_PUSH(block->runs, (struct oat_run){ 0, 1, message->context, false }) ? OATRACE_OK
											: oat_no_memory(err);
}
