/* A capture, as the caller's thread sees it: recorder.c has its beginning and end, and pass.c what lies between. */
#ifndef RECORDER_RECORDER_H
#define RECORDER_RECORDER_H

#include "recorder/command.h"
#include "recorder/control.h"
#include "recorder/store.h"

struct oatrace_recorder {
	struct oatrace_record_options options; /* with defaults filled in; of its texts, only output and name last */
	struct oat_plan plan;
	struct oat_journal journal;
	struct oat_destination destination;
	struct oat_ring ring;
	struct oat_store store;
	struct oat_control control;
	struct oat_command command;
	struct oatrace_record_progress progress;
	bool has_run, has_begun; /* the second once the streams are open and the command has been executed */
	bool has_tried_placing;
	bool is_unlisted; /* takes no markers and no requests */
	atomic_uint stops, dumps;
	atomic_bool was_interrupted; /* a stop came from the caller, and not from a client */
};

/* Failures go to the journal. */
void oat_recorder_run_pass(struct oatrace_recorder *recorder, uint32_t index);

/* True once the capture has begun and has stored a report or a stall record. */
bool oat_recorder_has_data(struct oatrace_recorder *recorder);

/* Lets the file take the place of an existing one. Only the first call acts; false, with a fault, if that fails. */
bool oat_recorder_place_file(struct oatrace_recorder *recorder);

/* Takes the status of a command that has ended without our doing. */
void oat_recorder_judge_command(struct oatrace_recorder *recorder);

/* Passes the journal's news on to the user. */
void oat_recorder_tell(struct oatrace_recorder *recorder);

#endif
