/* EU stalls as folded stacks, for flame graphs: shader, instruction and reason. */
#include <inttypes.h>

#include "analyzer/export/export.h"
#include "analyzer/stalls/profile.h"
#include "base/text.h"

enum { DRAINED_AT = 64 << 10 };

/* The format has no escapes. A semicolon would begin another frame, and a line that begins with # is a comment. */
static void put_frame(struct oat_buffer *stack, const char *text)
{
	size_t start = stack->size;

	oat_buffer_visible(stack, text);
	for (size_t i = start; !stack->failed && i < stack->size; i++) {
		if (stack->bytes[i] == ';' || (!i && stack->bytes[i] == '#'))
			stack->bytes[i] = stack->bytes[i] == ';' ? ',' : '_';
	}
	oat_buffer_text(stack, ";");
}

/* The reason comes last, since a frame that ends in a number would be taken for a second count. */
static void put_site(struct oat_buffer *lines, struct oat_buffer *stack, const struct oat_site *site)
{
	stack->size = 0;
	put_frame(stack, site->owner->name);
	oat_buffer_printf(stack, "0x%08" PRIx64 "%s", site->address, site->instruction ? " " : "");
	put_frame(stack, site->instruction ? site->instruction->text : "");
	lines->failed |= stack->failed;
	for (size_t reason = 0; reason < OAT_REASONS; reason++) {
		if (!site->row->counts[reason])
			continue;
		oat_buffer_add(lines, stack->bytes, stack->size);
		oat_buffer_printf(lines, "%s %" PRIu64 "\n", oat_reasons[reason].name, site->row->counts[reason]);
	}
}

enum oatrace_status oat_export_folded(struct oatrace_file *file, const struct oatrace_convert_options *options,
				      const struct oat_sink *sink, struct oatrace_error *err)
{
	struct oat_buffer lines = { 0 }, stack = { 0 };
	struct oat_profile profile;
	enum oatrace_status status = oat_profile_for_export(&profile, file, options, err);

	for (size_t i = 0; status == OATRACE_OK && i < profile.sites.count; i++) {
		put_site(&lines, &stack, &profile.sites.items[i]);
		if (lines.size >= DRAINED_AT || i + 1 == profile.sites.count)
			status = oat_drain(&lines, sink, err);
	}
	oat_buffer_free(&lines);
	oat_buffer_free(&stack);
	oat_profile_free(&profile);
	return status;
}
