/* Numbered records of one size, in bounded memory. Those that do not fit wait in a temporary file. */
#ifndef ANALYZER_LEDGER_H
#define ANALYZER_LEDGER_H

#include "format/input.h"

/* Set `record_size` and zero the rest. Number the records from 0, without large leaps. */
struct oat_ledger {
	size_t record_size;
	struct oat_buffer held; /* each record has one place here, which it shares with later ones */
	OAT_ARRAY(struct oat_ledger_place) places;
	bool has_file;
	struct oat_input file;
	struct oat_buffer read;
};

/* Both copy `record_size` bytes. A record that was never put is all zeros. */
enum oatrace_status oat_ledger_get(struct oat_ledger *ledger, uint32_t number, void *record, struct oatrace_error *err);
enum oatrace_status oat_ledger_put(struct oat_ledger *ledger, uint32_t number, const void *record,
				   struct oatrace_error *err);
void oat_ledger_free(struct oat_ledger *ledger);

#endif
