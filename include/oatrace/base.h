/*
 * What every part of liboatrace shares: statuses, errors, and the spelling of times and sizes.
 *
 * The library keeps no global state, never prints and never exits. A handle belongs to one thread at a time, and
 * separate handles share nothing. Options travel in structs that begin with their own size: zero the struct, set
 * `size`, and fill in what you need.
 */
#ifndef OATRACE_BASE_H
#define OATRACE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
#define OATRACE_LINKAGE extern "C"
#else
#define OATRACE_LINKAGE extern
#endif
#ifdef __GNUC__
#define OATRACE_API OATRACE_LINKAGE __attribute__((visibility("default")))
#define OATRACE_EXTENSION __extension__ /* C99 has no unnamed members */
#else
#define OATRACE_API OATRACE_LINKAGE
#define OATRACE_EXTENSION
#endif

enum oatrace_status {
	OATRACE_OK,
	OATRACE_END,		 /* an iteration has nothing more to give */
	OATRACE_ERR_ARGUMENT,	 /* the request makes no sense, or names something that does not exist */
	OATRACE_ERR_IO,		 /* a file could not be opened, read or written */
	OATRACE_ERR_NOMEM,	 /* out of memory */
	OATRACE_ERR_FORMAT,	 /* the input is damaged or of another kind */
	OATRACE_ERR_LIMIT,	 /* the input is past a documented limit */
	OATRACE_ERR_UNSUPPORTED, /* the GPU, the kernel or this version cannot do it */
	OATRACE_ERR_PERMISSION,	 /* the kernel wants more privilege */
	OATRACE_ERR_BUSY,	 /* something else holds what is needed */
	OATRACE_ERR_DEVICE,	 /* the GPU or its driver failed */
	OATRACE_ERR_LOST,	 /* the data behind a result was lost */
};

/* Owned by the caller and written only on OATRACE_ERR_*. Pass NULL where the status is enough. */
struct oatrace_error {
	enum oatrace_status status;
	char message[1024]; /* the cause and, where there is one, the remedy */
};

/* Receives remarks that do not stop the work. `message` is valid during the call. */
struct oatrace_notes {
	void (*note)(void *user, const char *message); /* may be NULL */
	void *user;
};

OATRACE_API const char *oatrace_version(void);

/* Reads "50us", "1.5s", "10min" or "2h". Only zero may go without a unit. */
OATRACE_API enum oatrace_status oatrace_parse_time(const char *text, uint64_t *ns, struct oatrace_error *err);

/* Reads "4096", "64M" or "1.5GiB". The units are powers of 1024. */
OATRACE_API enum oatrace_status oatrace_parse_size(const char *text, uint64_t *bytes, struct oatrace_error *err);

/* A quantity spelled for people. */
struct oatrace_phrase {
	char text[40];
};

OATRACE_API struct oatrace_phrase oatrace_time_phrase(uint64_t ns);    /* "853.3 us" */
OATRACE_API struct oatrace_phrase oatrace_size_phrase(uint64_t bytes); /* "1.2 MiB" */

/* Writes untrusted text for a terminal: control characters and invalid UTF-8 become \xNN. */
OATRACE_API void oatrace_print_text(FILE *out, const char *text);

#endif
