#include "cli/record_lists.h"

#include <stdlib.h>

bool cli_joined_values(const struct cli_args *args, const char *name, char **out)
{
	size_t cursor = 0;

	*out = NULL;
	for (const char *value; (value = cli_next_value(args, name, &cursor));) {
		char *before = *out;

		if (asprintf(out, "%s%s%s", before ? before : "", before ? "," : "", value) < 0)
			*out = NULL;
		free(before);
		if (!*out) {
			cli_say("out of memory");
			return false;
		}
	}
	return true;
}
