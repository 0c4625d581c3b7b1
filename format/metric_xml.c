#include "format/metric_xml.h"

#include <ctype.h>
#include <errno.h>
#include <expat.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid.h>

#include "base/text.h"
#include "format/metric_check.h"

enum { ROOT_DEPTH = 1, SET_DEPTH, COUNTER_DEPTH };
enum { HEAD_BYTES = 64 << 10 }; /* within which a metrics file shows its root */

static const char *const block_types[OAT_REGISTER_KINDS] = {
	[OAT_MUX] = "NOA", [OAT_BOOLEAN] = "OA", [OAT_FLEX] = "FLEX"
};

static const struct {
	const char *name;
	enum oat_layout_id layout;
	bool is_media;
} formats[] = {
	{ "128B_MPEC8_NOA16", OAT_LAYOUT_MPEC8U32, true },
	{ "192B_MPEC8LL_NOA16", OAT_LAYOUT_MPEC8U64, true },
	{ "576B_PEC64LL", OAT_LAYOUT_PEC64U64, false },
};

struct block {
	enum oat_register_kind kind;
	size_t first, count;
	uint32_t priority;
	bool is_conditional, fits;
};

struct input {
	int fd;
	size_t size, offset;	/* of the file, and of what has been read */
	struct oat_buffer text; /* read, but not yet parsed */
};

struct reader {
	const struct oat_metric_file *file;
	const struct oat_xml_request *request;
	XML_Parser parser;
	enum oatrace_status status;
	struct oatrace_error *err;
	unsigned depth;
	bool has_own_sets, has_foreign_sets;

	/* The set under way. */
	bool in_set, in_block;
	struct oat_catalog_entry entry;
	OAT_ARRAY(struct oat_counter) counters;
	OAT_ARRAY(unsigned long) counter_lines;
	OAT_ARRAY(struct oat_register) registers;
	OAT_ARRAY(struct block) blocks;
	unsigned long error_line; /* 0 for the parser's own */
};

#define malformed(reader, ...) oat_fail((reader)->err, OATRACE_ERR_FORMAT, __VA_ARGS__)

/* "" if it is absent. */
static const char *attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2) {
		if (!strcmp(attributes[0], name))
			return attributes[1];
	}
	return "";
}

static enum oatrace_status copy_text(struct reader *reader, const char **attributes, const char *name, size_t longest,
				     const char **out)
{
	const char *text = attribute(attributes, name);

	if (strlen(text) > longest)
		return oat_fail(reader->err, OATRACE_ERR_LIMIT, "%s is longer than %zu bytes", name, longest);
	*out = *text ? oat_arena_text(reader->request->arena, text) : "";
	return *out ? OATRACE_OK : oat_no_memory(reader->err);
}

static enum oatrace_status copy_names(struct reader *reader, const char **attributes, const char *element,
				      const char **symbol, const char **name)
{
	OAT_TRY(copy_text(reader, attributes, "symbol_name", OAT_MAX_NAME, symbol));
	OAT_TRY(copy_text(reader, attributes, "name", OAT_MAX_XML_TEXT, name));
	*name = **name ? *name : *symbol;
	return **symbol ? OATRACE_OK : malformed(reader, "a %s has no symbol_name", element);
}

static enum oatrace_status read_number(struct reader *reader, const char **attributes, const char *name, uint32_t *out)
{
	const char *text = attribute(attributes, name);
	char *end;
	unsigned long long value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);

	*out = (uint32_t)value;
	if (!isdigit((uint8_t)*text) || *end || value > UINT32_MAX)
		return malformed(reader, "%s=\"%.40s\" is not a 32-bit number such as 0x9888", name, text);
	return OATRACE_OK;
}

static void choose_layout(const struct oat_platform *platform, const char *format, struct oat_catalog_entry *entry)
{
	bool is_generic = !strcasecmp(format, "256B_GENERIC_NOA16") && platform->render_layout != OAT_LAYOUT_PEC64U64;

	entry->layout = !*format || is_generic ? platform->render_layout : OAT_LAYOUT_NONE;
	for (size_t i = 0; i < OAT_COUNT(formats); i++) {
		bool fits = formats[i].is_media ? platform->media_layout != OAT_LAYOUT_NONE
						: platform->render_layout == formats[i].layout;

		if (fits && !strcasecmp(format, formats[i].name)) {
			entry->layout = formats[i].layout;
			entry->is_media = formats[i].is_media;
		}
	}
}

static bool is_own_set(const struct reader *reader, const char *chipset)
{
	const struct oat_platform *platform;

	if (reader->file->is_named || (reader->file->is_listed && !*chipset))
		return true;
	return oat_platform_named(chipset, &platform, NULL) == OATRACE_OK && platform == reader->request->platform;
}

static enum oatrace_status begin_set(struct reader *reader, const char **attributes)
{
	const struct oat_xml_request *request = reader->request;
	const char *guid = attribute(attributes, "hw_config_guid");
	struct oat_catalog_entry *entry = &reader->entry;
	bool is_own = is_own_set(reader, attribute(attributes, "chipset"));
	uuid_t parsed;

	*(is_own ? &reader->has_own_sets : &reader->has_foreign_sets) = true;
	if (!is_own || !request->wants(request->user, attribute(attributes, "symbol_name"), guid))
		return OATRACE_OK;
	*entry = (struct oat_catalog_entry){ .set.source = oat_file_name(reader->file->path),
					     .path = reader->file->path };
	reader->counters.count = reader->counter_lines.count = reader->registers.count = reader->blocks.count = 0;
	OAT_TRY(copy_names(reader, attributes, "set", &entry->set.symbol, &entry->set.name));
	reader->in_set = true;
	if (*guid && uuid_parse(guid, parsed))
		return malformed(reader, "hw_config_guid is not a GUID; leave it out to have one derived");
	entry->is_extended = !strncmp(entry->set.symbol, "Ext", 3) && !islower((uint8_t)entry->set.symbol[3]);
	choose_layout(request->platform, attribute(attributes, "oa_format"), entry);
	return copy_text(reader, attributes, "hw_config_guid", OAT_MAX_NAME, &entry->set.guid);
}

static enum oatrace_status describe_counter(struct reader *reader, const char **attributes, struct oat_counter *counter)
{
	const char *type = attribute(attributes, "data_type");
	const struct {
		const char *name, **text;
	} texts[] = {
		{ "description", &counter->description },
		{ "mdapi_group", &counter->group },
		{ "units", &counter->units },
		{ "semantic_type", &counter->semantic },
		{ "equation", &counter->equation },
		{ "max_equation", &counter->max_equation },
		{ "availability", &counter->availability },
		{ "low_watermark", &counter->low_watermark },
		{ "high_watermark", &counter->high_watermark },
	};

	for (size_t i = 0; i < OAT_COUNT(texts); i++)
		OAT_TRY(copy_text(reader, attributes, texts[i].name, OAT_MAX_XML_TEXT, texts[i].text));
	if (!*counter->equation)
		return malformed(reader, "it has no equation");
	counter->is_float = !*type || !strcasecmp(type, "float") || !strcasecmp(type, "double");
	if (!counter->is_float && strcasecmp(type, "uint64") && strcasecmp(type, "uint32") &&
	    strcasecmp(type, "bool32"))
		return malformed(reader, "data_type must be uint64 or float, not '%.40s'", type);
	return OATRACE_OK;
}

static enum oatrace_status add_counter(struct reader *reader, const char **attributes)
{
	struct oat_counter counter;

	if (reader->counters.count == OAT_MAX_COUNTERS)
		return oat_fail(reader->err, OATRACE_ERR_LIMIT, "it has more than %d counters", OAT_MAX_COUNTERS);
	OAT_TRY(copy_names(reader, attributes, "counter", &counter.symbol, &counter.name));
	enum oatrace_status status = describe_counter(reader, attributes, &counter);

	if (status != OATRACE_OK)
		oat_error_at(reader->err, "counter %s", counter.symbol);
	else if (!OAT_PUSH(reader->counters, counter) ||
		 !OAT_PUSH(reader->counter_lines, XML_GetCurrentLineNumber(reader->parser)))
		status = oat_no_memory(reader->err);
	return status;
}

static enum oatrace_status begin_block(struct reader *reader, const char **attributes)
{
	const char *type = attribute(attributes, "type"), *condition = attribute(attributes, "availability");
	struct block block = { .first = reader->registers.count, .is_conditional = *condition, .fits = true };

	while (block.kind < OAT_REGISTER_KINDS && strcasecmp(type, block_types[block.kind]))
		block.kind++;
	if (block.kind == OAT_REGISTER_KINDS)
		return malformed(reader, "a register_config's type must be NOA, OA or FLEX, not '%.40s'", type);
	if (*attribute(attributes, "priority")) {
		block.is_conditional = true;
		OAT_TRY(read_number(reader, attributes, "priority", &block.priority));
	}
	if (*condition) {
		OAT_TRY(oat_check_condition(condition, reader->err));
		OAT_TRY(oat_condition_holds(&reader->request->scope, condition, &block.fits, reader->err));
	}
	reader->in_block = true;
	return OAT_PUSH(reader->blocks, block) ? OATRACE_OK : oat_no_memory(reader->err);
}

static enum oatrace_status add_register(struct reader *reader, const char **attributes)
{
	struct oat_register write;

	if (!reader->in_block)
		return malformed(reader, "a register must be inside a register_config");
	if (reader->registers.count == OAT_MAX_REGISTERS)
		return oat_fail(reader->err, OATRACE_ERR_LIMIT, "it has more than %d registers", OAT_MAX_REGISTERS);
	OAT_TRY(read_number(reader, attributes, "address", &write.address));
	OAT_TRY(read_number(reader, attributes, "value", &write.value));
	reader->blocks.items[reader->blocks.count - 1].count++;
	return OAT_PUSH(reader->registers, write) ? OATRACE_OK : oat_no_memory(reader->err);
}

/* Every plain block applies. Of the conditional ones that fit, the lowest priority number does, as in Intel's library.
 */
static enum oatrace_status choose_registers(struct reader *reader, enum oat_register_kind kind)
{
	const struct block *blocks = reader->blocks.items, *chosen = NULL;
	struct oat_registers *registers = &reader->entry.set.registers[kind];
	bool has_choice = false;
	size_t count = 0;

	for (size_t i = 0; i < reader->blocks.count; i++) {
		if (blocks[i].kind != kind)
			continue;
		has_choice |= blocks[i].is_conditional;
		if (!blocks[i].is_conditional)
			count += blocks[i].count;
		else if (blocks[i].fits && (!chosen || blocks[i].priority < chosen->priority))
			chosen = &blocks[i];
	}
	struct oat_register *items =
		OAT_NEW(reader->request->arena, struct oat_register, count + (chosen ? chosen->count : 0));

	if (!items)
		return oat_no_memory(reader->err);
	registers->items = items;
	for (size_t i = 0; i < reader->blocks.count; i++) {
		if (blocks[i].kind != kind || (blocks[i].is_conditional && &blocks[i] != chosen))
			continue;
		for (size_t j = 0; j < blocks[i].count; j++)
			items[registers->count++] = reader->registers.items[blocks[i].first + j];
	}
	if (kind == OAT_MUX)
		reader->entry.has_mux = chosen || !has_choice;
	return OATRACE_OK;
}

static enum oatrace_status end_set(struct reader *reader)
{
	struct oat_metric_set *set = &reader->entry.set;
	enum oatrace_status status = OATRACE_OK;
	size_t culprit = 0;

	set->counter_count = reader->counters.count;
	set->counters = oat_arena_copy(reader->request->arena, reader->counters.items,
				       set->counter_count * sizeof *set->counters);
	if (!set->counters)
		return oat_no_memory(reader->err);
	if (reader->entry.layout && set->counter_count)
		status = oat_check_counters(set, reader->entry.layout, &culprit, reader->err);
	if (status != OATRACE_OK) {
		reader->error_line = reader->counter_lines.items[culprit];
		return status;
	}
	for (enum oat_register_kind kind = 0; kind < OAT_REGISTER_KINDS; kind++)
		OAT_TRY(choose_registers(reader, kind));
	reader->in_set = false;
	return reader->request->take(reader->request->user, &reader->entry, reader->err);
}

static enum oatrace_status begin_element(struct reader *reader, const char *name, const char **attributes)
{
	if (++reader->depth > OAT_MAX_XML_DEPTH)
		return oat_fail(reader->err, OATRACE_ERR_LIMIT, "elements nest more than %d deep", OAT_MAX_XML_DEPTH);
	if (reader->depth == ROOT_DEPTH && strcmp(name, "metrics")) {
		reader->has_foreign_sets = true;
		return malformed(reader, "the root element is <%.40s>, but metric definitions have <metrics>", name);
	}
	if (reader->depth == SET_DEPTH && !strcmp(name, "set"))
		return begin_set(reader, attributes);
	if (!reader->in_set)
		return OATRACE_OK;
	if (!strcmp(name, "register"))
		return add_register(reader, attributes);
	if (reader->depth == COUNTER_DEPTH && !strcmp(name, "counter"))
		return add_counter(reader, attributes);
	if (reader->depth == COUNTER_DEPTH && !strcmp(name, "register_config"))
		return begin_block(reader, attributes);
	return OATRACE_OK;
}

static void settle(struct reader *reader, enum oatrace_status status)
{
	reader->status = status;
	if (status == OATRACE_OK)
		return;
	if (!reader->error_line)
		reader->error_line = XML_GetCurrentLineNumber(reader->parser);
	XML_StopParser(reader->parser, XML_FALSE);
}

static void on_begin(void *user, const char *name, const char **attributes)
{
	struct reader *reader = user;

	if (reader->status == OATRACE_OK)
		settle(reader, begin_element(reader, name, attributes));
}

static void on_end(void *user, const char *name)
{
	struct reader *reader = user;

	(void)name;
	if (reader->status != OATRACE_OK)
		return;
	reader->in_block &= reader->depth != COUNTER_DEPTH;
	if (reader->depth-- == SET_DEPTH && reader->in_set)
		settle(reader, end_set(reader));
}

/* Entities and default attributes both let a small file expand into a huge one. */
static void on_doctype(void *user, const char *name, const char *system, const char *public, int has_declarations)
{
	struct reader *reader = user;

	(void)name, (void)system, (void)public;
	if (has_declarations)
		settle(reader, malformed(reader, "entity and other DTD declarations are not allowed; remove them"));
}

static void feed(struct reader *reader, const char *from, const char *to, bool is_last)
{
	if (reader->status != OATRACE_OK || XML_Parse(reader->parser, from, (int)(to - from), is_last) ||
	    reader->status != OATRACE_OK)
		return;
	enum XML_Error code = XML_GetErrorCode(reader->parser);

	reader->error_line = XML_GetCurrentLineNumber(reader->parser);
	reader->status = code == XML_ERROR_NO_MEMORY ? oat_no_memory(reader->err)
						     : malformed(reader, "malformed XML: %s", XML_ErrorString(code));
}

static const char *find_text(const char *from, const char *end, const char *text)
{
	const char *found = memmem(from, (size_t)(end - from), text, strlen(text));

	return found ? found : end;
}

static bool tag_mentions(const char *tag, const char *end, const char *symbol)
{
	size_t length = strlen(symbol);

	for (const char *tag_end = find_text(tag + 1, end, "<"); tag + length <= tag_end; tag++) {
		if (*tag == '&' || !strncasecmp(tag, symbol, length))
			return true;
	}
	return false;
}

/* Appends up to `size` bytes of the file. */
static enum oatrace_status read_more(struct input *input, size_t size, struct oatrace_error *err)
{
	size_t left = OAT_MIN(size, input->size - input->offset);

	if (!oat_buffer_room(&input->text, left + 1))
		return oat_no_memory(err);
	while (left) {
		ssize_t got = pread(input->fd, input->text.bytes + input->text.size, left, (off_t)input->offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return oat_fail(err, OATRACE_ERR_IO, "%s",
					got ? strerror(errno) : "it shrank while being read");
		input->text.size += (size_t)got;
		input->offset += (size_t)got;
		left -= (size_t)got;
	}
	return OATRACE_OK;
}

/*
 * Parsing is slow next to searching, so a set whose tag does not mention the one that is wanted is never shown to the
 * parser. That is safe where every '<' starts a tag, which is up to the first comment or CDATA section. What lies from
 * there or from the last set on is left in the input.
 */
static void skip_other_sets(struct reader *reader, struct input *input)
{
	struct oat_buffer *text = &input->text;

	for (bool is_prolog = true; reader->status == OATRACE_OK && input->offset < input->size;) {
		reader->status = read_more(input, OAT_MAX(text->size, (size_t)HEAD_BYTES), reader->err);
		if (reader->status != OATRACE_OK)
			return;
		const char *part = text->bytes, *end = part + text->size, *next;
		const char *markup = memchr(part, '!', text->size) ? find_text(part, end, "<!") : end;

		for (; (next = find_text(part + 1, end, "<set")) < markup; part = next, is_prolog = false) {
			if (is_prolog || tag_mentions(part, next, reader->request->only_set))
				feed(reader, part, next, false);
		}
		text->size = (size_t)(end - part);
		memmove(text->bytes, part, text->size);
		if (markup < end)
			return;
	}
}

static enum oatrace_status parse(const struct oat_metric_file *file, const struct oat_xml_request *request,
				 struct input *input, bool skips, struct oatrace_error *err)
{
	struct reader reader = { .file = file, .request = request, .parser = XML_ParserCreate(NULL), .err = err };

	if (!reader.parser)
		return oat_no_memory(err);
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_begin, on_end);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
	input->offset = input->text.size = 0;
	if (skips)
		skip_other_sets(&reader, input);
	if (reader.status == OATRACE_OK)
		reader.status = read_more(input, input->size, err);
	if (reader.status == OATRACE_OK)
		feed(&reader, input->text.bytes, input->text.bytes + input->text.size, true);
	XML_ParserFree(reader.parser);
	free(reader.counters.items);
	free(reader.counter_lines.items);
	free(reader.registers.items);
	free(reader.blocks.items);

	if (reader.status == OATRACE_OK || reader.status == OATRACE_END || reader.status == OATRACE_ERR_NOMEM)
		return reader.status;
	if (!file->is_named && !file->is_listed && reader.has_foreign_sets && !reader.has_own_sets)
		return OATRACE_OK;
	/* Lines that were skipped were not counted. */
	if (skips)
		return parse(file, request, input, false, err);
	if (reader.in_set)
		oat_error_at(err, "set %s", reader.entry.set.symbol);
	oat_error_at(err, reader.error_line ? "%s:%lu" : "%s", file->path, reader.error_line);
	return reader.status;
}

/* OATRACE_END for a file that is none of our business. */
static enum oatrace_status examine(const struct oat_metric_file *file, struct input *input, struct oatrace_error *err)
{
	bool is_ours = file->is_named || file->is_listed;
	struct stat status;

	if (input->fd < 0 || fstat(input->fd, &status))
		return is_ours ? oat_fail(err, OATRACE_ERR_IO, "%s", strerror(errno)) : OATRACE_END;
	input->size = (size_t)OAT_MIN(status.st_size, OAT_MAX_XML_BYTES);
	if (!is_ours) {
		OAT_TRY(read_more(input, HEAD_BYTES, err));
		bool is_utf16 = memchr(input->text.bytes, 0, OAT_MIN(input->text.size, (size_t)4));

		if (!is_utf16 && !memmem(input->text.bytes, input->text.size, "<metrics", strlen("<metrics")))
			return OATRACE_END;
	}
	if (status.st_size > OAT_MAX_XML_BYTES)
		return oat_fail(err, OATRACE_ERR_LIMIT, "it is larger than %d MiB", OAT_MAX_XML_BYTES >> 20);
	return OATRACE_OK;
}

enum oatrace_status oat_read_metric_xml(const struct oat_metric_file *file, const struct oat_xml_request *request,
					struct oatrace_error *err)
{
	struct input input = { .fd = open(file->path, O_RDONLY | O_CLOEXEC) };
	enum oatrace_status status = examine(file, &input, err);

	if (status == OATRACE_OK)
		status = parse(file, request, &input, request->only_set != NULL, err);
	else if (status == OATRACE_END)
		status = OATRACE_OK;
	else
		oat_error_at(err, "cannot read %s", file->path);
	if (input.fd >= 0)
		close(input.fd);
	oat_buffer_free(&input.text);
	return status;
}
