/* Prints how many reports the first stream of a recording has. */
#include <inttypes.h>

#include <oatrace/oatrace.h>

/* The library has a function of this name too, which must not clash with it. */
int oat_describe_error(const struct oatrace_error *err)
{
	fprintf(stderr, "%s\n", err->message);
	return 1;
}

int main(int argc, char **argv)
{
	struct oatrace_stream_info info = { .size = sizeof info };
	struct oatrace_error err;
	struct oatrace_file *file;

	if (oatrace_file_open(argv[argc - 1], NULL, &file, &err) != OATRACE_OK)
		return oat_describe_error(&err);
	enum oatrace_status status = oatrace_file_stream(file, 0, &info, &err);

	oatrace_file_close(file);
	if (status != OATRACE_OK)
		return oat_describe_error(&err);
	printf("%" PRIu64 "\n", info.reports);
	return 0;
}
