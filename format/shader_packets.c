/* Shaders in a recording. Only what was parsed is stored, and so none of the log that surrounded it. */
#include "format/cursor.h"
#include "format/file.h"
#include "format/packets.h"
#include "format/shaders.h"

enum { INSTRUCTIONS_PER_PACKET = 256, MANY_INSTRUCTIONS = 1 << 20 };

static void put_piece(struct oat_buffer *body, const struct oat_shaders *shaders, const struct oat_shader *shader,
		      size_t done)
{
	Oatrace__ShaderInstruction instructions[INSTRUCTIONS_PER_PACKET], *pointers[INSTRUCTIONS_PER_PACKET];
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Attachment attachment = OATRACE__ATTACHMENT__INIT;
	Oatrace__Shader message = OATRACE__SHADER__INIT;

	message.name = oat_put_text(shader->name);
	message.source = oat_put_text(shader->source);
	OAT_PUT(&message, address, shader->address);
	OAT_PUT(&message, size, shader->size);
	OAT_PUT(&message, continues, done > 0);
	message.instructions = pointers;
	message.n_instructions = OAT_MIN(shader->count - done, (size_t)INSTRUCTIONS_PER_PACKET);
	for (size_t i = 0; i < message.n_instructions; i++) {
		const struct oat_instruction *instruction = &shaders->instructions.items[shader->first + done + i];

		oatrace__shader_instruction__init(pointers[i] = &instructions[i]);
		OAT_PUT(pointers[i], offset, instruction->offset);
		OAT_PUT(pointers[i], line, instruction->line);
		instructions[i].text = oat_put_text(instruction->text);
		instructions[i].label = (char *)instruction->label;
	}
	attachment.shader = &message;
	packet.attachment = &attachment;
	oat_put_packet(body, &packet);
}

enum oatrace_status oat_shaders_embed(const struct oat_shaders *shaders, struct oat_writer *writer,
				      struct oatrace_error *err)
{
	for (size_t i = 0; i < shaders->list.count; i++) {
		const struct oat_shader *shader = &shaders->list.items[i];
		struct oat_buffer *body;

		for (size_t done = 0; !done || done < shader->count; done += INSTRUCTIONS_PER_PACKET) {
			OAT_TRY(oat_writer_hold(writer, OATRACE__LABEL__KIND__ATTACHMENTS, 0, 0, 0, &body, err));
			put_piece(body, shaders, shader, done);
		}
	}
	return OATRACE_OK;
}

static bool is_sound(const Oatrace__Shader *message)
{
	bool sound = message->size && strlen(oat_get_text(message->name)) <= OAT_MAX_SHADER_TEXT;

	for (size_t i = 0; i < message->n_instructions; i++) {
		const Oatrace__ShaderInstruction *instruction = message->instructions[i];

		sound &= instruction->offset < message->size &&
			 (!i || instruction->offset > message->instructions[i - 1]->offset) &&
			 strlen(oat_get_text(instruction->text)) <= OAT_MAX_SHADER_TEXT;
	}
	return sound;
}

/* After a damaged frame, a piece may have lost its beginning. It then stands for the whole shader. */
static bool continues_latest(const struct oat_shaders *shaders, const Oatrace__Shader *message)
{
	const struct oat_shader *latest = shaders->list.count ? &shaders->list.items[shaders->list.count - 1] : NULL;

	return message->continues && message->n_instructions && latest && latest->count &&
	       latest->address == message->address && latest->size == message->size &&
	       !strcmp(latest->name, oat_get_text(message->name)) &&
	       shaders->instructions.items[shaders->instructions.count - 1].offset < message->instructions[0]->offset;
}

static enum oatrace_status get_piece(struct oat_shaders *shaders, const Oatrace__Shader *message,
				     struct oatrace_error *err)
{
	struct oat_arena *arena = &shaders->arena;

	if (!is_sound(message))
		return oat_fail(err, OATRACE_ERR_FORMAT, "it holds a shader that makes no sense");
	if (arena->bytes > 2 * (size_t)OAT_MAX_SHADER_FILE)
		return oat_fail(err, OATRACE_ERR_LIMIT, "the shaders take more than %d MiB", OAT_MAX_SHADER_FILE >> 19);
	if (!continues_latest(shaders, message))
		OAT_TRY(oat_shaders_add(shaders,
					(struct oat_shader){ oat_arena_text(arena, message->name),
							     oat_arena_text(arena, message->source), message->address,
							     .size = message->size },
					err));
	for (size_t i = 0; i < message->n_instructions; i++) {
		const Oatrace__ShaderInstruction *stored = message->instructions[i];
		struct oat_instruction instruction = { stored->offset, stored->line,
						       oat_arena_text(arena, stored->text),
						       stored->label ? oat_arena_text(arena, stored->label) : NULL };

		if (stored->label && !instruction.label)
			return oat_no_memory(err);
		OAT_TRY(oat_shaders_add_instruction(shaders, instruction, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status count_instructions(struct oatrace_file *file, struct oatrace_error *err)
{
	struct oat_cursor cursor = { .file = file, .kind = OATRACE__LABEL__KIND__ATTACHMENTS };
	enum oatrace_status status = OATRACE_OK;
	const Oatrace__Packet *packet;
	size_t count = 0;

	while (status == OATRACE_OK && (status = oat_cursor_next(&cursor, &packet, err)) == OATRACE_OK) {
		count += packet->attachment && packet->attachment->shader ? packet->attachment->shader->n_instructions
									  : 0;
		status = oat_check_instruction_count(count, err);
	}
	oat_cursor_free(&cursor);
	return status == OATRACE_END ? OATRACE_OK : status;
}

enum oatrace_status oat_shaders_extract(struct oat_shaders *shaders, struct oatrace_file *file,
					struct oatrace_error *err)
{
	struct oat_cursor cursor = { .file = file, .kind = OATRACE__LABEL__KIND__ATTACHMENTS };
	const Oatrace__Packet *packet;
	struct oatrace_error cause;
	enum oatrace_status status;

	while ((status = oat_cursor_next(&cursor, &packet, err)) == OATRACE_OK) {
		if (!packet->attachment || !packet->attachment->shader)
			continue;
		bool had_few = shaders->instructions.count < MANY_INSTRUCTIONS;

		status = oat_file_survive(file, cursor.entry, get_piece(shaders, packet->attachment->shader, &cause),
					  &cause, err);
		/* Holding instructions up to the limit takes over 600 MiB, which a small file must not cost in vain. */
		if (status <= OATRACE_END && had_few && shaders->instructions.count >= MANY_INSTRUCTIONS)
			status = count_instructions(file, err);
		if (status > OATRACE_END)
			break;
	}
	oat_cursor_free(&cursor);
	return status == OATRACE_END ? OATRACE_OK : status;
}
