/* rec_marks COUNT: sends that many markers as fast as it can, and prints how many were sent and how many dropped. */
#include <stdlib.h>

#include "oatrace/mark.h"

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0, dropped = 0;

	for (long i = 0; i < count; i++) {
		enum oatrace_status status = oatrace_mark(i % 2 ? OATRACE_MARK_END : OATRACE_MARK_BEGIN, "frame");

		if (status != OATRACE_OK && status != OATRACE_ERR_LOST)
			return 1;
		dropped += status == OATRACE_ERR_LOST;
	}
	printf("%ld %ld\n", count - dropped, dropped);
	return 0;
}
