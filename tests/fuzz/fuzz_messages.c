/* What a recorder reads from its control socket and its pipe of markers. */
#include "recorder/message.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	for (size_t used; size; bytes += used, size -= used) {
		struct oat_message message;
		uint8_t again[OAT_MAX_MESSAGE];
		enum oat_parse_result result = oat_message_parse(bytes, size, &message, &used);

		/* A full buffer always lets the reader move on. */
		if (result == OAT_PARSE_SHORT) {
			REQUIRE(!used && size < OAT_MAX_MESSAGE);
			break;
		}
		REQUIRE(used && used <= size);
		if (result == OAT_PARSE_BAD)
			continue;
		REQUIRE(oat_message_encode(&message, again) == used && !memcmp(again, bytes, used));
		size_t unused;

		REQUIRE(oat_message_parse(bytes, used - 1, &message, &unused) == OAT_PARSE_SHORT);
	}
	return 0;
}
