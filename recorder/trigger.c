#include "recorder/trigger.h"

#include <stdlib.h>

#include "engine/condition.h"
#include "engine/counters.h"

#define DEFAULT_WINDOW (100 * OAT_MS)

/* It doubles with each dump, so that a condition that flaps for a day makes no more than 17. */
#define FIRST_HOLD_OFF OAT_NS_PER_S

enum { COVERAGE, FIRST_COUNTER };

struct sentry {
	const struct oat_stream *stream;
	struct oat_program *program; /* NULL for a stream that is not watched */
	uint64_t length, end;	     /* of the window, in ticks; `end` is 0 before the first report */
	struct oat_sums sums;
};

struct oat_trigger {
	struct oat_arena arena;
	struct oat_journal *journal;
	struct oat_condition *condition;
	const char *text;
	struct oatrace_column *columns;
	struct oatrace_cell *cells;
	size_t column_count;
	struct sentry *sentries; /* by stream */
	size_t sentry_count;

	bool has_decided, is_armed, has_fired;
	uint64_t hold_off_ns, quiet_ns; /* the next, and what is left of the latest */
};

static enum oatrace_status no_such_counter(const struct oat_trigger *trigger, const struct oat_metadata *metadata,
					   const char *name, struct oatrace_error *err)
{
	struct oat_suggestions suggestions = { .wanted = name };

	for (size_t i = 0; i < metadata->streams.count; i++)
		oat_suggest_counters(&suggestions, &metadata->streams.items[i]->set);
	oat_suggest(&suggestions, trigger->columns[COVERAGE].name);
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "in '%.300s': no counter %s is being recorded%s", trigger->text,
			name, oat_suggestion(&suggestions, "add it with -c, or choose its set with -m"));
}

static enum oatrace_status add_column(struct oat_trigger *trigger, const struct oat_metadata *metadata,
				      const char *name, struct oatrace_error *err)
{
	struct oat_counter counter;

	if (oat_find_column(trigger->columns, trigger->column_count, name) >= 0)
		return OATRACE_OK;
	for (size_t i = 0; i < metadata->streams.count; i++) {
		if (oat_stream_counter(metadata->streams.items[i], name, &counter)) {
			trigger->columns[trigger->column_count++] =
				(struct oatrace_column){ .name = name, .type = OATRACE_REAL, .unit = counter.units };
			return OATRACE_OK;
		}
	}
	return no_such_counter(trigger, metadata, name, err);
}

static enum oatrace_status bind_names(struct oat_trigger *trigger, const struct oat_metadata *metadata,
				      struct oatrace_error *err)
{
	size_t names = 0;

	while (oat_condition_name(trigger->condition, names))
		names++;
	trigger->columns = OAT_NEW(&trigger->arena, struct oatrace_column, FIRST_COUNTER + names);
	trigger->cells = OAT_NEW(&trigger->arena, struct oatrace_cell, FIRST_COUNTER + names);
	if (!trigger->columns || !trigger->cells)
		return oat_no_memory(err);
	trigger->columns[trigger->column_count++] =
		(struct oatrace_column){ .name = "coverage", .type = OATRACE_REAL, .unit = "percent" };
	for (size_t i = 0; i < names; i++)
		OAT_TRY(add_column(trigger, metadata, oat_condition_name(trigger->condition, i), err));
	return oat_condition_bind(trigger->condition, trigger->columns, trigger->column_count, err);
}

/* OATRACE_END if the stream lacks a counter. */
static enum oatrace_status post(struct oat_trigger *trigger, struct sentry *sentry, struct oatrace_error *err)
{
	size_t count = trigger->column_count - FIRST_COUNTER;
	struct oat_counter *counters = OAT_NEW(&trigger->arena, struct oat_counter, count + 1);
	struct oat_scope scope = oat_stream_scope(sentry->stream);

	if (!counters)
		return oat_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		if (!oat_stream_counter(sentry->stream, trigger->columns[FIRST_COUNTER + i].name, &counters[i]))
			return OATRACE_END;
		counters[i].is_float = true;
	}
	OAT_TRY(oat_program_compile(&scope, counters, count, &sentry->program, err));
	for (size_t i = 0; i < count; i++) {
		if (oat_program_missing(sentry->program, i))
			return oat_fail(err, OATRACE_ERR_ARGUMENT,
					"in '%.300s': %s has no value here, since it needs %s; choose another counter",
					trigger->text, counters[i].symbol, oat_program_missing(sentry->program, i));
	}
	return OATRACE_OK;
}

static enum oatrace_status post_sentries(struct oat_trigger *trigger, const struct oat_metadata *metadata,
					 uint64_t window_ns, struct oatrace_error *err)
{
	const struct oat_stream *watched = NULL;

	trigger->sentries = OAT_NEW(&trigger->arena, struct sentry, metadata->streams.count);
	if (!trigger->sentries)
		return oat_no_memory(err);
	trigger->sentry_count = metadata->streams.count;
	for (size_t i = 0; i < trigger->sentry_count; i++) {
		const struct oat_stream *stream = metadata->streams.items[i];
		struct sentry *sentry = &trigger->sentries[i];
		bool is_taken = false;

		for (const struct sentry *other = trigger->sentries; other < sentry; other++)
			is_taken |= other->program && other->stream->pass == stream->pass;
		sentry->stream = stream;
		sentry->length = OAT_MAX(oat_ns_to_ticks(stream, window_ns), stream->period);
		enum oatrace_status status = is_taken ? OATRACE_END : post(trigger, sentry, err);

		if (status > OATRACE_END)
			return status;
		watched = status == OATRACE_OK ? stream : watched;
	}
	return watched ? OATRACE_OK
		       : oat_fail(err, OATRACE_ERR_ARGUMENT,
				  "in '%.300s': no one set has all of these counters, so they are never seen together",
				  trigger->text);
}

static enum oatrace_status prepare(struct oat_trigger *trigger, const char *condition, uint64_t window_ns,
				   const struct oat_metadata *metadata, struct oatrace_error *err)
{
	OAT_TRY(oat_condition_parse(condition, &trigger->condition, err));
	trigger->text = oat_arena_text(&trigger->arena, condition);
	if (!trigger->text)
		return oat_no_memory(err);
	OAT_TRY(bind_names(trigger, metadata, err));
	return post_sentries(trigger, metadata, window_ns ?: DEFAULT_WINDOW, err);
}

enum oatrace_status oat_trigger_create(const char *condition, uint64_t window_ns, const struct oat_metadata *metadata,
				       struct oat_journal *journal, struct oat_trigger **out, struct oatrace_error *err)
{
	struct oat_trigger *trigger = calloc(1, sizeof *trigger);

	*out = NULL;
	if (!trigger)
		return oat_no_memory(err);
	trigger->journal = journal;
	trigger->hold_off_ns = FIRST_HOLD_OFF;
	enum oatrace_status status = prepare(trigger, condition, window_ns, metadata, err);

	if (status == OATRACE_OK)
		*out = trigger;
	else
		oat_trigger_destroy(trigger);
	return status;
}

void oat_trigger_destroy(struct oat_trigger *trigger)
{
	if (!trigger)
		return;
	for (size_t i = 0; i < trigger->sentry_count; i++)
		oat_program_free(trigger->sentries[i].program);
	oat_condition_free(trigger->condition);
	oat_arena_free(&trigger->arena);
	free(trigger);
}

/* A rise during the hold-off is not forgotten if the condition still holds at its end. */
static void react(struct oat_trigger *trigger, enum oat_truth truth)
{
	if (truth == OAT_TRUE && !trigger->has_decided)
		oat_journal_add(trigger->journal, OAT_TO_USER,
				"'%.300s' holds from the start; the trigger waits until it has been false",
				trigger->text);
	trigger->has_decided |= truth != OAT_UNDECIDED;
	trigger->is_armed |= truth == OAT_FALSE;
	if (truth != OAT_TRUE || !trigger->is_armed || trigger->quiet_ns)
		return;
	oat_journal_add(trigger->journal, OAT_TO_BOTH, "'%.300s' became true; the trigger now rests for %s",
			trigger->text, oatrace_time_phrase(trigger->hold_off_ns).text);
	trigger->is_armed = false;
	trigger->has_fired = true;
	trigger->quiet_ns = trigger->hold_off_ns;
	trigger->hold_off_ns *= 2;
}

/* The next window begins at `next`, which lies past this one's end only after a gap. */
static void close_window(struct oat_trigger *trigger, struct sentry *sentry, uint64_t next)
{
	uint64_t covered = OAT_MIN(sentry->sums.raw[OAT_TIME], sentry->length);
	uint64_t passed_ns = oat_ticks_to_ns(sentry->stream, next - (sentry->end - sentry->length));

	memset(trigger->cells, 0, trigger->column_count * sizeof *trigger->cells);
	trigger->cells[COVERAGE] = oatrace_real_cell((double)covered * 100 / (double)sentry->length);
	if (covered)
		oat_program_run_one(sentry->program, &sentry->sums, trigger->cells + FIRST_COUNTER);
	trigger->quiet_ns -= OAT_MIN(trigger->quiet_ns, passed_ns);
	react(trigger, oat_condition_test(trigger->condition, trigger->cells, NULL));
	sentry->sums = (struct oat_sums){ 0 };
	sentry->end = next + sentry->length;
}

static void take_run(struct oat_trigger *trigger, struct sentry *sentry, const struct oat_block *block,
		     const struct oat_run *run)
{
	uint64_t start = block->ticks[run->row], end = block->ticks[run->row + run->rows];

	if (!sentry->end)
		sentry->end = start + sentry->length;
	if (start >= sentry->end)
		close_window(trigger, sentry, sentry->end);
	/* All the windows that lie wholly in a gap count as one. */
	if (start >= sentry->end)
		close_window(trigger, sentry, start);
	for (;; close_window(trigger, sentry, sentry->end)) {
		oat_sum_window(&sentry->sums, block, run, sentry->end - sentry->length, sentry->end);
		if (end < sentry->end)
			return;
	}
}

void oat_trigger_block(struct oat_trigger *trigger, uint32_t stream, const struct oat_block *block)
{
	for (size_t i = 0; trigger && trigger->sentries[stream].program && i < block->runs.count; i++)
		take_run(trigger, &trigger->sentries[stream], block, &block->runs.items[i]);
}

bool oat_trigger_take(struct oat_trigger *trigger)
{
	if (!trigger || !trigger->has_fired)
		return false;
	trigger->has_fired = false;
	return true;
}
