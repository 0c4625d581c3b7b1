#include "format/stall_columns.h"

size_t oat_stall_columns(const struct oat_stall_layout *layout, struct oat_stall_column *columns)
{
	size_t count = 0;

	for (uint32_t bit = layout->address_bits, end; bit < OAT_STALL_BITS; bit = end) {
		uint32_t reason = OAT_REASONS, byte = OAT_MIN(bit / 8, OAT_STALL_SIZE - 2u);

		end = bit / 8 * 8 + 8;
		for (uint32_t i = 0; i < OAT_REASONS; i++) {
			reason = layout->count_bits[i] == bit ? i : reason;
			end = layout->count_bits[i] > bit ? OAT_MIN(end, layout->count_bits[i]) : end;
		}
		end = reason < OAT_REASONS ? bit + 8 : end;
		columns[count++] =
			(struct oat_stall_column){ bit, byte, bit - 8 * byte, (uint32_t)oat_mask(end - bit), reason };
	}
	return count;
}

const struct oat_keyed *oat_stall_ranks(const uint32_t *ends, size_t count, struct oat_keyed *room)
{
	for (uint32_t i = 0; i < count; i++)
		room[i] = (struct oat_keyed){ OAT_STALL_FRAME_RECORDS - (ends[i] - (i ? ends[i - 1] : 0)), i };
	return oat_sort_keyed(room, count);
}

struct oat_label oat_stall_label(const struct oat_stall_read *reads, size_t count)
{
	struct oat_label label = { .kind = OATRACE__LABEL__KIND__STALLS,
				   .begin = reads[0].cpu_ns,
				   .end = reads[count - 1].cpu_ns };

	for (size_t i = 0; i < count; i++) {
		label.tally.reports += reads[i].count;
		label.tally.buffers_lost += (reads[i].status & OATRACE_STALLS_DROPPED) != 0;
		label.tally.other_statuses += reads[i].status > OATRACE_STALLS_DROPPED;
	}
	return label;
}
