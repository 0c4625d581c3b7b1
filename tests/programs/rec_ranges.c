/*
 * rec_ranges COUNT LENGTH_MS: marks that many ranges under the simulator. Around each edge it prints the true
 * counters just before and just after the mark, a line of JSON each.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "oatrace/mark.h"

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void print_truth(uint64_t ns)
{
	char text[8192];

	snprintf(text, sizeof text, "/proc/oatrace-simulator/%" PRIu64, ns);
	FILE *probe = fopen(text, "r");

	if (!probe || !fgets(text, sizeof text, probe))
		exit(1);
	fputs(text, stdout);
	fclose(probe);
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0, ms = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	for (long edge = 0; edge < 2 * count; edge++) {
		uint64_t before = now_ns();

		oatrace_mark(edge % 2 ? OATRACE_MARK_END : OATRACE_MARK_BEGIN, "range");
		uint64_t after = now_ns();

		print_truth(before);
		print_truth(after);
		nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
	}
	return 0;
}
