#include "format/packets.h"

/* Each list names the members that a struct of the model and its message have in common. */
#define METADATA_TEXTS(X) X(tool) X(kernel) X(program) X(imported_from)
#define DEVICE_TEXTS(X) X(name) X(platform) X(pci_address)
#define DEVICE_NUMBERS(X) X(driver) X(pci_id) X(revision) X(version) X(min_hz) X(max_hz) X(simulated)
#define TOPOLOGY_NUMBERS(X)                                                                                            \
	X(slices) X(cores_per_slice) X(eus_per_core) X(l3_bank_mask) X(compute_engines) X(copy_engines)
#define STREAM_TEXTS(X) X(unit) X(wanted)
#define STREAM_NUMBERS(X)                                                                                              \
	X(device) X(pass) X(unit_id) X(engine_class) X(engine_instance) X(oa_hz) X(cs_hz) X(period) X(longest_interval)
#define FIELD_NUMBERS(X) X(low) X(high) X(high_bytes) X(bits) X(per_eu)
#define RULE_NUMBERS(X) X(valid) X(latch) X(marker) X(id_mask) X(idle_id)
#define SET_TEXTS(X) X(symbol) X(name) X(guid) X(source)
#define COUNTER_LABELS(X) X(symbol) X(name) X(description) X(group) X(units) X(semantic)
#define COUNTER_EQUATIONS(X) X(equation) X(max_equation) X(availability) X(low_watermark) X(high_watermark)
#define COUNTER_TEXTS(X) COUNTER_LABELS(X) COUNTER_EQUATIONS(X)

#define PUT_TEXT(member) to->member = oat_put_text(from->member);
#define PUT_NUMBER(member) OAT_PUT(to, member, from->member);
#define GET_TEXT(member) to->member = keep(reader, from->member);
#define GET_NUMBER(member) to->member = from->member;

struct builder {
	struct oat_arena *arena;
	bool failed;
};

/* Sets *count only if the messages exist, so that a failure leaves loops with nothing to do. */
static void *new_list(struct builder *builder, const ProtobufCMessageDescriptor *descriptor, size_t wanted,
		      size_t *count)
{
	void *list = oat_new_messages(builder->arena, descriptor, wanted);

	builder->failed |= !list;
	*count = list ? wanted : 0;
	return list;
}

static void *new_message(struct builder *builder, const ProtobufCMessageDescriptor *descriptor)
{
	size_t count;
	void **list = new_list(builder, descriptor, 1, &count);

	return list ? *list : NULL;
}

static void put_topology(const struct oat_topology *from, Oatrace__Device *to)
{
	TOPOLOGY_NUMBERS(PUT_NUMBER)
	to->eu_masks = (uint32_t *)from->eu_masks;
	to->n_eu_masks = OAT_MAX_CORES;
	while (to->n_eu_masks && !from->eu_masks[to->n_eu_masks - 1])
		to->n_eu_masks--;
}

static void put_device(const struct oat_device *from, Oatrace__Device *to)
{
	DEVICE_TEXTS(PUT_TEXT)
	DEVICE_NUMBERS(PUT_NUMBER)
	put_topology(&from->topology, to);
}

static void put_layout(struct builder *builder, const struct oat_layout *layout, Oatrace__Layout *message)
{
	message->name = oat_put_text(layout->name);
	OAT_PUT(message, size, layout->size);
	OAT_PUT(message, counter_count, layout->counter_count);
	message->fields = new_list(builder, &oatrace__field__descriptor, layout->field_count, &message->n_fields);
	for (size_t i = 0; i < message->n_fields; i++) {
		const struct oat_field *from = &layout->fields[i];
		Oatrace__Field *to = message->fields[i];

		PUT_TEXT(name)
		FIELD_NUMBERS(PUT_NUMBER)
	}
}

static void put_rule(const struct oat_context_rule *from, Oatrace__ContextRule *to)
{
	RULE_NUMBERS(PUT_NUMBER)
}

static void put_counter(const struct oat_counter *from, Oatrace__Counter *to)
{
	COUNTER_TEXTS(PUT_TEXT)
	PUT_NUMBER(is_float)
}

static uint32_t *put_registers(const struct oat_registers *registers, size_t *words)
{
	*words = 2 * registers->count;
	return (uint32_t *)registers->items;
}

static void put_set(struct builder *builder, const struct oat_metric_set *from, Oatrace__MetricSet *to)
{
	SET_TEXTS(PUT_TEXT)
	to->counters = new_list(builder, &oatrace__counter__descriptor, from->counter_count, &to->n_counters);
	for (size_t i = 0; i < to->n_counters; i++)
		put_counter(&from->counters[i], to->counters[i]);
	to->mux_registers = put_registers(&from->registers[OAT_MUX], &to->n_mux_registers);
	to->boolean_registers = put_registers(&from->registers[OAT_BOOLEAN], &to->n_boolean_registers);
	to->flex_registers = put_registers(&from->registers[OAT_FLEX], &to->n_flex_registers);
}

static void put_stream(struct builder *builder, const struct oat_stream *from, Oatrace__Stream *to)
{
	STREAM_TEXTS(PUT_TEXT)
	STREAM_NUMBERS(PUT_NUMBER)
	to->layout = new_message(builder, &oatrace__layout__descriptor);
	to->contexts = new_message(builder, &oatrace__context_rule__descriptor);
	to->set = new_message(builder, &oatrace__metric_set__descriptor);
	if (!to->layout || !to->contexts || !to->set)
		return;
	put_layout(builder, &from->layout, to->layout);
	put_rule(&from->contexts, to->contexts);
	put_set(builder, &from->set, to->set);
	to->variables = new_list(builder, &oatrace__variable__descriptor, from->variable_count, &to->n_variables);
	for (size_t i = 0; i < to->n_variables; i++) {
		to->variables[i]->name = oat_put_text(from->variables[i].name);
		OAT_PUT(to->variables[i], value, from->variables[i].value);
	}
}

void oat_put_metadata(struct oat_buffer *body, const struct oat_metadata *metadata, struct oat_arena *scratch)
{
	struct builder builder = { scratch, false };
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Metadata message = OATRACE__METADATA__INIT, *to = &message;
	const struct oat_metadata *from = metadata;

	METADATA_TEXTS(PUT_TEXT)
	to->devices = new_list(&builder, &oatrace__device__descriptor, from->devices.count, &to->n_devices);
	for (size_t i = 0; i < to->n_devices; i++)
		put_device(from->devices.items[i], to->devices[i]);
	to->streams = new_list(&builder, &oatrace__stream__descriptor, from->streams.count, &to->n_streams);
	for (size_t i = 0; i < to->n_streams; i++)
		put_stream(&builder, from->streams.items[i], to->streams[i]);
	packet.metadata = &message;
	body->failed |= builder.failed;
	oat_put_packet(body, &packet);
}

static const char *keep(struct builder *reader, const char *text)
{
	const char *copy = text ? oat_arena_text(reader->arena, text) : "";

	reader->failed |= !copy;
	return copy ? copy : "";
}

static void *keep_array(struct builder *reader, size_t wanted, size_t size, size_t *count)
{
	void *items = oat_arena_array(reader->arena, wanted, size);

	reader->failed |= !items;
	*count = items ? wanted : 0;
	return items;
}

static bool get_topology(const Oatrace__Device *from, struct oat_topology *to)
{
	TOPOLOGY_NUMBERS(GET_NUMBER)
	for (size_t i = 0; i < OAT_MIN(from->n_eu_masks, (size_t)OAT_MAX_CORES); i++)
		to->eu_masks[i] = from->eu_masks[i];
	return oat_topology_fits(to->slices, to->cores_per_slice, to->eus_per_core);
}

static bool get_device(struct builder *reader, const Oatrace__Device *from, struct oat_device *to)
{
	DEVICE_TEXTS(GET_TEXT)
	DEVICE_NUMBERS(GET_NUMBER)
	return get_topology(from, &to->topology);
}

static bool get_layout(const Oatrace__Layout *message, struct oat_layout *layout)
{
	if (message->n_fields > OAT_MAX_FIELDS)
		return false;
	snprintf(layout->name, sizeof layout->name, "%s", oat_get_text(message->name));
	layout->size = message->size;
	layout->counter_count = message->counter_count;
	layout->field_count = (uint32_t)message->n_fields;
	for (size_t i = 0; i < message->n_fields; i++) {
		const Oatrace__Field *from = message->fields[i];
		struct oat_field *to = &layout->fields[i];

		if ((from->low | from->high) > UINT16_MAX || (from->high_bytes | from->bits) > UINT8_MAX ||
		    strlen(oat_get_text(from->name)) >= sizeof to->name)
			return false;
		*to = (struct oat_field){ "",
					  (uint16_t)from->low,
					  (uint16_t)from->high,
					  (uint8_t)from->high_bytes,
					  (uint8_t)from->bits,
					  from->per_eu };
		snprintf(to->name, sizeof to->name, "%s", oat_get_text(from->name));
	}
	return oat_layout_is_sound(layout);
}

static void get_rule(const Oatrace__ContextRule *from, struct oat_context_rule *to)
{
	RULE_NUMBERS(GET_NUMBER)
}

static void get_counter(struct builder *reader, const Oatrace__Counter *from, struct oat_counter *to)
{
	COUNTER_TEXTS(GET_TEXT)
	GET_NUMBER(is_float)
}

static void get_registers(struct builder *reader, const uint32_t *words, size_t count, struct oat_registers *registers)
{
	struct oat_register *items = keep_array(reader, count / 2, sizeof *items, &registers->count);

	for (size_t i = 0; i < registers->count; i++)
		items[i] = (struct oat_register){ words[2 * i], words[2 * i + 1] };
	registers->items = items;
}

static void get_set(struct builder *reader, const Oatrace__MetricSet *from, struct oat_metric_set *to)
{
	struct oat_counter *counters = keep_array(reader, from->n_counters, sizeof *counters, &to->counter_count);

	SET_TEXTS(GET_TEXT)
	to->counters = counters;
	for (size_t i = 0; i < to->counter_count; i++)
		get_counter(reader, from->counters[i], &counters[i]);
	get_registers(reader, from->mux_registers, from->n_mux_registers, &to->registers[OAT_MUX]);
	get_registers(reader, from->boolean_registers, from->n_boolean_registers, &to->registers[OAT_BOOLEAN]);
	get_registers(reader, from->flex_registers, from->n_flex_registers, &to->registers[OAT_FLEX]);
}

static bool is_frequency(uint64_t hz)
{
	return hz >= OAT_MIN_TIMESTAMP_HZ && hz <= OAT_MAX_TIMESTAMP_HZ;
}

static bool get_stream(struct builder *reader, const Oatrace__Stream *from, struct oat_stream *to)
{
	struct oat_variable *variables = keep_array(reader, from->n_variables, sizeof *variables, &to->variable_count);

	STREAM_TEXTS(GET_TEXT)
	STREAM_NUMBERS(GET_NUMBER)
	to->variables = variables;
	for (size_t i = 0; i < to->variable_count; i++)
		variables[i] =
			(struct oat_variable){ keep(reader, from->variables[i]->name), from->variables[i]->value };
	if (from->contexts)
		get_rule(from->contexts, &to->contexts);
	if (from->set)
		get_set(reader, from->set, &to->set);
	return from->layout && get_layout(from->layout, &to->layout) && is_frequency(to->oa_hz) &&
	       is_frequency(to->cs_hz) && to->pass < OAT_MAX_STREAMS;
}

static enum oatrace_status check_limit(uint64_t count, size_t limit, const char *what, struct oatrace_error *err)
{
	return count > limit ? oat_fail(err, OATRACE_ERR_LIMIT, "it has more than %zu %s", limit, what) : OATRACE_OK;
}

static enum oatrace_status check_frequency(uint64_t hz, struct oatrace_error *err)
{
	if (!hz || is_frequency(hz))
		return OATRACE_OK;
	return oat_fail(err, OATRACE_ERR_LIMIT, "it has a timestamp frequency outside the limits of 1 kHz and 1 GHz");
}

static enum oatrace_status check_hardware_limits(const Oatrace__Metadata *message, struct oatrace_error *err)
{
	for (size_t i = 0; i < message->n_devices; i++) {
		const Oatrace__Device *device = message->devices[i];
		uint64_t cores = (uint64_t)OAT_MAX(device->slices, 1u) * device->cores_per_slice;

		OAT_TRY(check_limit(OAT_MAX(cores, device->n_eu_masks), OAT_MAX_CORES, "cores in a device", err));
	}
	for (size_t i = 0; i < message->n_streams; i++) {
		const Oatrace__Layout *layout = message->streams[i]->layout;

		OAT_TRY(check_limit(layout ? layout->size : 0, OAT_MAX_REPORT, "bytes in a report", err));
		OAT_TRY(check_limit(layout ? layout->counter_count : 0, OAT_MAX_RAW, "counters in a report", err));
		OAT_TRY(check_frequency(message->streams[i]->oa_hz, err));
		OAT_TRY(check_frequency(message->streams[i]->cs_hz, err));
	}
	return OATRACE_OK;
}

enum oatrace_status oat_check_metadata_limits(const Oatrace__Metadata *message, struct oatrace_error *err)
{
	size_t counters = 0;

	OAT_TRY(check_limit(message->n_devices, OAT_MAX_DEVICES, "devices", err));
	OAT_TRY(check_limit(message->n_streams, OAT_MAX_STREAMS, "streams", err));
	for (size_t i = 0; i < message->n_streams; i++) {
		const Oatrace__MetricSet *set = message->streams[i]->set;

		OAT_TRY(check_limit(message->streams[i]->n_variables, OAT_MAX_VARIABLES, "variables in a stream", err));
		OAT_TRY(check_limit(set ? set->n_counters : 0, OAT_MAX_COUNTERS, "counters in a set", err));
		counters += set ? set->n_counters : 0;
		OAT_TRY(check_limit(counters, OAT_MAX_ALL_COUNTERS, "counters in all", err));
		OAT_TRY(check_limit(strlen(oat_get_text(message->streams[i]->wanted)), OAT_MAX_WANTED,
				    "bytes in the list of a pass's counters", err));
		for (size_t j = 0; set && j < set->n_counters; j++)
			OAT_TRY(check_limit(strlen(oat_get_text(set->counters[j]->symbol)), OAT_MAX_NAME,
					    "bytes in the name of a counter", err));
	}
	return check_hardware_limits(message, err);
}

enum oatrace_status oat_get_metadata(const Oatrace__Metadata *message, struct oat_metadata *metadata,
				     struct oatrace_error *err)
{
	struct builder builder = { &metadata->arena, false }, *reader = &builder;
	const Oatrace__Metadata *from = message;
	struct oat_metadata *to = metadata;

	OAT_TRY(oat_check_metadata_limits(message, err));
	METADATA_TEXTS(GET_TEXT)
	for (size_t i = 0; i < from->n_devices; i++) {
		struct oat_device *device = oat_metadata_add_device(to);

		if (!device)
			return oat_no_memory(err);
		if (!get_device(reader, from->devices[i], device))
			return oat_fail(err, OATRACE_ERR_FORMAT, "the topology of device %zu makes no sense", i);
	}
	for (size_t i = 0; i < from->n_streams; i++) {
		struct oat_stream *stream = oat_metadata_add_stream(to);

		if (!stream)
			return oat_no_memory(err);
		if (!get_stream(reader, from->streams[i], stream) || stream->device >= from->n_devices)
			return oat_fail(err, OATRACE_ERR_FORMAT, "the description of stream %zu makes no sense", i);
	}
	return builder.failed ? oat_no_memory(err) : OATRACE_OK;
}
