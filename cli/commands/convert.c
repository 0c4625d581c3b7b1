#include <string.h>
#include <unistd.h>

#include "cli/files.h"
#include "oatrace/convert.h"

static int run(const struct cli_args *args)
{
	const char *path = cli_value(args, "output"), *format = cli_value(args, "format");
	struct oatrace_report_options chosen;
	struct oatrace_error err;
	struct cli_files files;

	if (!path)
		return cli_fail("convert needs -o OUT; see 'oatrace convert --help'");
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO) && !(format && !strcmp(format, "folded")))
		return cli_fail("standard output is a terminal; redirect it, or give -o a file");
	if (!cli_report_options(args, &chosen) || !cli_open_files(args, args->operands, 1, &files))
		return CLI_FAILED;
	struct oatrace_convert_options options = { .size = sizeof options,
						   .format = format,
						   .from_ns = chosen.from_ns,
						   .to_ns = chosen.to_ns,
						   .unit = chosen.unit,
						   .device = chosen.device,
						   .pass = chosen.pass,
						   .stream = chosen.stream,
						   .counters = chosen.counters,
						   .shaders = cli_value(args, "shaders"),
						   .notes = cli_notes };

	return cli_close_files(&files, oatrace_convert(files.items[0], path, &options, &err), &err);
}

const struct cli_command cli_convert = {
	.name = "convert",
	.operands = "FILE -o OUT",
	.summary = "Import, export, cut or repair a recording",
	.details = "Formats, and the extensions that choose them:\n"
		   "  oatrace   .oat\n"
		   "  igt       .record .igt\n"
		   "  perfetto  .pftrace .perfetto-trace .perfetto\n"
		   "  html      .html\n"
		   "  pprof     .pprof .pb.gz (EU stalls)\n"
		   "  folded    .folded (EU stalls)\n\n"
		   "Examples:\n"
		   "  oatrace convert i915_perf.record -o run.oat\n"
		   "  oatrace convert run.oat --from 2s --to 2.5s -o fixture.oat\n"
		   "  oatrace convert run.oat -o run.html\n",
	.options =
		(const struct cli_option[]){
			{ "output", 'o', "OUT", "The file to write; - for standard output" },
			{ "format", 0, "FORMAT", "One of those below; the default goes by OUT's extension" },
			CLI_WINDOW_OPTIONS,
			{ "counters", 'c', "LIST", "For perfetto and html: the counters to draw" },
			{ "shaders", 0, "PATH",
			  "Shader dumps or a map: to embed in .oat, or for pprof, folded and html" },
			CLI_STREAM_OPTIONS,
			CLI_FILE_OPTIONS,
			{ 0 } },
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
