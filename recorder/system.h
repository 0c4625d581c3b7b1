/* Small services of the operating system that the whole recorder uses. */
#ifndef RECORDER_SYSTEM_H
#define RECORDER_SYSTEM_H

#include <pthread.h>
#include <time.h>

#include "base/base.h"

#define OAT_MS UINT64_C(1000000)

uint64_t oat_now(clockid_t clock);

/* Reads a small file of /sys or /proc as text. False if it cannot be read. */
OAT_PRINTF(3) bool oat_read_text(char *text, size_t size, const char *path_format, ...);
OAT_PRINTF(2) bool oat_read_number(uint64_t *value, const char *path_format, ...);

/* Closes *fd unless it is -1, and makes it -1. */
void oat_close(int *fd);

/* A bell is a descriptor that one thread rings and another polls. Ringing is async-signal-safe. */
enum oatrace_status oat_bell_open(int *bell, struct oatrace_error *err);
void oat_bell_ring(int bell);

/* Sleeps until the bell rings, which this silences, or until the time is up. True if it rang. */
bool oat_bell_wait(int bell, uint64_t ns);

/* A zeroed one is not running. */
struct oat_thread {
	pthread_t id;
	bool running;
	const char *name;
	void *(*run)(void *user);
	void *user;
};

/* The thread blocks every signal. `name` shows in /proc, and has at most 15 characters. */
enum oatrace_status oat_thread_start(struct oat_thread *thread, const char *name, void *(*run)(void *), void *user,
				     struct oatrace_error *err);
void oat_thread_join(struct oat_thread *thread); /* accepts one that is not running */

#endif
