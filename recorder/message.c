#include "recorder/message.h"

/* Neither byte occurs in UTF-8. The second changes with the layout. */
static const uint8_t magic[2] = { 0xfe, 0xf8 };

size_t oat_message_encode(const struct oat_message *message, uint8_t bytes[OAT_MAX_MESSAGE])
{
	size_t length = strnlen(message->name, OAT_MAX_NAME);

	memcpy(bytes, magic, sizeof magic);
	bytes[2] = (uint8_t)message->kind;
	bytes[3] = (uint8_t)length;
	memcpy(bytes + 4, &message->pid, 4);
	memcpy(bytes + 8, &message->thread, 4);
	memcpy(bytes + 12, &message->cpu_ns, 8);
	memcpy(bytes + OAT_MESSAGE_HEAD, message->name, length);
	return OAT_MESSAGE_HEAD + length;
}

static enum oat_parse_result skip(const uint8_t *bytes, size_t size, size_t *used)
{
	const uint8_t *next = memchr(bytes + 1, magic[0], size - 1);

	*used = next ? (size_t)(next - bytes) : size;
	return OAT_PARSE_BAD;
}

enum oat_parse_result oat_message_parse(const uint8_t *bytes, size_t size, struct oat_message *message, size_t *used)
{
	*used = 0;
	if (size && memcmp(bytes, magic, OAT_MIN(size, sizeof magic)))
		return skip(bytes, size, used);
	if (size < OAT_MESSAGE_HEAD)
		return OAT_PARSE_SHORT;
	size_t length = bytes[3];

	if (bytes[2] > OAT_MESSAGE_STOP || (bytes[2] <= OAT_MESSAGE_END) != (length != 0))
		return skip(bytes, size, used);
	if (size < OAT_MESSAGE_HEAD + length)
		return OAT_PARSE_SHORT;
	if (memchr(bytes + OAT_MESSAGE_HEAD, '\0', length))
		return skip(bytes, size, used);
	message->kind = bytes[2];
	message->pid = oat_load32(bytes + 4);
	message->thread = oat_load32(bytes + 8);
	message->cpu_ns = oat_load64(bytes + 12);
	memcpy(message->name, bytes + OAT_MESSAGE_HEAD, length);
	message->name[length] = '\0';
	*used = OAT_MESSAGE_HEAD + length;
	return OAT_PARSED;
}
