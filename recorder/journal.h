/*
 * What the threads of a capture have to say. None of them waits for a terminal or a disk to take it: the caller's
 * thread passes each entry on to the user, and the writing thread puts it into the file.
 */
#ifndef RECORDER_JOURNAL_H
#define RECORDER_JOURNAL_H

#include "recorder/system.h"

enum { OAT_JOURNAL_ENTRIES = 128 }; /* that wait at once; the oldest are overwritten */

enum oat_audience { OAT_TO_USER = 1, OAT_TO_FILE = 2, OAT_TO_BOTH = 3 };

struct oat_remark {
	uint64_t cpu_ns;
	enum oat_audience audience;
	char text[512];
};

struct oat_journal {
	pthread_mutex_t lock;
	int bell; /* wakes the caller's thread */
	struct oat_remark entries[OAT_JOURNAL_ENTRIES];
	uint64_t added, taken[OAT_TO_BOTH];
	struct oatrace_error fault;
};

OAT_PRINTF(3) void oat_journal_add(struct oat_journal *journal, enum oat_audience audience, const char *format, ...);

/* The next entry for the user, or for the file. */
bool oat_journal_take(struct oat_journal *journal, enum oat_audience audience, struct oat_remark *entry);

/* Something that makes the capture fail. The first becomes its result, and any other is told at once. */
void oat_journal_fault(struct oat_journal *journal, const struct oatrace_error *fault);
enum oatrace_status oat_journal_result(struct oat_journal *journal, struct oatrace_error *err);

/* Remarks for the user. */
struct oatrace_notes oat_journal_notes(struct oat_journal *journal);

#endif
