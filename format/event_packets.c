#include "format/packets.h"

void *oat_new_messages(struct oat_arena *arena, const ProtobufCMessageDescriptor *descriptor, size_t count)
{
	void **pointers = OAT_NEW(arena, void *, count);
	char *messages = oat_arena_array(arena, count, descriptor->sizeof_message);

	if (!pointers || !messages)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		pointers[i] = messages + i * descriptor->sizeof_message;
		protobuf_c_message_init(descriptor, pointers[i]);
	}
	return pointers;
}

void oat_put_correlation(struct oat_buffer *body, const struct oat_correlation *correlation)
{
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Correlation message = OATRACE__CORRELATION__INIT;

	OAT_PUT(&message, cpu_ns, correlation->cpu_ns);
	OAT_PUT(&message, realtime_ns, correlation->realtime_ns);
	OAT_PUT(&message, monotonic_ns, correlation->monotonic_ns);
	OAT_PUT(&message, monotonic_raw_ns, correlation->monotonic_raw_ns);
	OAT_PUT(&message, cs_ticks, correlation->cs_ticks);
	OAT_PUT(&message, ticks, correlation->ticks);
	packet.correlation = &message;
	oat_put_packet(body, &packet);
}

struct oat_correlation oat_get_correlation(const Oatrace__Correlation *message)
{
	return (struct oat_correlation){ message->cpu_ns,	    message->realtime_ns, message->monotonic_ns,
					 message->monotonic_raw_ns, message->cs_ticks,	  message->ticks };
}

static enum oatrace_status get_name(const char *text, const char *whose, const char **name, struct oatrace_error *err)
{
	*name = oat_get_text(text);
	if (strlen(*name) > OAT_MAX_NAME)
		return oat_fail(err, OATRACE_ERR_LIMIT, "the name of a %s is longer than %d bytes", whose,
				OAT_MAX_NAME);
	return OATRACE_OK;
}

void oat_put_marker(struct oat_buffer *body, const struct oat_marker *marker)
{
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Marker message = OATRACE__MARKER__INIT;

	OAT_PUT(&message, cpu_ns, marker->cpu_ns);
	OAT_PUT(&message, kind, marker->kind);
	OAT_PUT(&message, pid, marker->pid);
	OAT_PUT(&message, thread, marker->thread);
	message.name = oat_put_text(marker->name);
	packet.marker = &message;
	oat_put_packet(body, &packet);
}

enum oatrace_status oat_get_marker(const Oatrace__Marker *message, struct oat_marker *marker, struct oatrace_error *err)
{
	/* A kind from a later version at least marks a moment. */
	*marker = (struct oat_marker){ message->cpu_ns, message->kind <= OAT_MARK_END ? message->kind : OAT_MARK_POINT,
				       message->pid, message->thread, "" };
	return get_name(message->name, "marker", &marker->name, err);
}

static size_t without_trailing_zeros(const uint64_t *values)
{
	size_t count = OAT_ENGINE_CLASSES;

	while (count && !values[count - 1])
		count--;
	return count;
}

void oat_put_processes(struct oat_buffer *body, const struct oat_process_sample *sample, struct oat_arena *scratch)
{
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__ProcessSample message = OATRACE__PROCESS_SAMPLE__INIT;

	OAT_PUT(&message, cpu_ns, sample->cpu_ns);
	message.clients = oat_new_messages(scratch, &oatrace__client__descriptor, sample->client_count);
	body->failed |= !message.clients;
	for (; message.clients && message.n_clients < sample->client_count; message.n_clients++) {
		const struct oat_client *client = &sample->clients[message.n_clients];
		Oatrace__Client *to = message.clients[message.n_clients];

		OAT_PUT(to, device, client->device);
		OAT_PUT(to, pid, client->pid);
		OAT_PUT(to, id, client->id);
		to->name = oat_put_text(client->name);
		to->busy = (uint64_t *)client->busy;
		to->n_busy = without_trailing_zeros(client->busy);
		to->total = (uint64_t *)client->total;
		to->n_total = without_trailing_zeros(client->total);
	}
	packet.processes = &message;
	oat_put_packet(body, &packet);
}

enum oatrace_status oat_get_processes(const Oatrace__ProcessSample *message, struct oat_process_sample *sample,
				      struct oat_arena *arena, struct oatrace_error *err)
{
	struct oat_client *clients = OAT_NEW(arena, struct oat_client, message->n_clients);

	if (!clients)
		return oat_no_memory(err);
	*sample = (struct oat_process_sample){ message->cpu_ns, clients, message->n_clients };
	for (size_t i = 0; i < message->n_clients; i++) {
		const Oatrace__Client *from = message->clients[i];

		clients[i] = (struct oat_client){ .device = from->device, .pid = from->pid, .id = from->id };
		for (size_t engine = 0; engine < OAT_ENGINE_CLASSES; engine++) {
			clients[i].busy[engine] = engine < from->n_busy ? from->busy[engine] : 0;
			clients[i].total[engine] = engine < from->n_total ? from->total[engine] : 0;
		}
		OAT_TRY(get_name(from->name, "process", &clients[i].name, err));
	}
	return OATRACE_OK;
}

void oat_put_note(struct oat_buffer *body, uint64_t cpu_ns, const char *text)
{
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Note message = OATRACE__NOTE__INIT;

	OAT_PUT(&message, cpu_ns, cpu_ns);
	message.text = oat_put_text(text);
	packet.note = &message;
	oat_put_packet(body, &packet);
}
