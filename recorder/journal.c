#include "recorder/journal.h"

#include <stdarg.h>

void oat_journal_add(struct oat_journal *journal, enum oat_audience audience, const char *format, ...)
{
	struct oat_remark entry = { .cpu_ns = oat_now(CLOCK_BOOTTIME), .audience = audience };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(entry.text, sizeof entry.text, format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&journal->lock);
	journal->entries[journal->added++ % OAT_JOURNAL_ENTRIES] = entry;
	pthread_mutex_unlock(&journal->lock);
	oat_bell_ring(journal->bell);
}

bool oat_journal_take(struct oat_journal *journal, enum oat_audience audience, struct oat_remark *entry)
{
	uint64_t *taken = &journal->taken[audience];
	bool found = false;

	pthread_mutex_lock(&journal->lock);
	if (journal->added - *taken > OAT_JOURNAL_ENTRIES)
		*taken = journal->added - OAT_JOURNAL_ENTRIES;
	while (!found && *taken < journal->added) {
		*entry = journal->entries[(*taken)++ % OAT_JOURNAL_ENTRIES];
		found = (entry->audience & audience) != 0;
	}
	pthread_mutex_unlock(&journal->lock);
	return found;
}

void oat_journal_fault(struct oat_journal *journal, const struct oatrace_error *fault)
{
	pthread_mutex_lock(&journal->lock);
	bool is_first = journal->fault.status == OATRACE_OK;

	if (is_first)
		journal->fault = *fault;
	pthread_mutex_unlock(&journal->lock);
	oat_journal_add(journal, is_first ? OAT_TO_FILE : OAT_TO_BOTH, "%s", fault->message);
}

enum oatrace_status oat_journal_result(struct oat_journal *journal, struct oatrace_error *err)
{
	pthread_mutex_lock(&journal->lock);
	enum oatrace_status status = journal->fault.status;

	if (status != OATRACE_OK && err)
		*err = journal->fault;
	pthread_mutex_unlock(&journal->lock);
	return status;
}

static void tell_user(void *journal, const char *message)
{
	oat_journal_add(journal, OAT_TO_USER, "%s", message);
}

struct oatrace_notes oat_journal_notes(struct oat_journal *journal)
{
	return (struct oatrace_notes){ tell_user, journal };
}
