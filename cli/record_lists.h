/* Options that take a list, and may also be given several times. */
#ifndef CLI_RECORD_LISTS_H
#define CLI_RECORD_LISTS_H

#include "cli/cli.h"

/* Every value with commas between, to be freed; NULL if there is none. False, after saying so, without memory. */
bool cli_joined_values(const struct cli_args *args, const char *name, char **out);

#endif
