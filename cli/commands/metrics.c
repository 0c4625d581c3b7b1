#include "cli/cli.h"
#include "oatrace/devices.h"

/* The GPU at hand, unless a platform is named. Without either, *metrics stays NULL and `err` says why. */
static enum oatrace_status open_chosen(const struct cli_args *args, const struct oatrace_metrics_options *options,
				       struct oatrace_metrics **metrics, struct oatrace_error *err)
{
	const char *device = cli_value(args, "device");

	if (options->platform && !device)
		return oatrace_metrics_open(options, metrics, err);
#ifdef OATRACE_RECORDER
	enum oatrace_status status = oatrace_metrics_open_device(options, device, metrics, err);
	bool has_no_gpu = status == OATRACE_ERR_UNSUPPORTED || status == OATRACE_ERR_PERMISSION;

	return has_no_gpu && !device ? OATRACE_OK : status;
#else
	snprintf(err->message, sizeof err->message, "this build cannot look for GPUs");
	return device ? OATRACE_ERR_UNSUPPORTED : OATRACE_OK;
#endif
}

static int run(const struct cli_args *args)
{
	static const char *const formats[] = { "text", "csv", "json", NULL };
	struct oatrace_metrics_options options = { .size = sizeof options,
						   .platform = cli_value(args, "platform"),
						   .notes = cli_notes };
	struct oatrace_metrics_filter filter = {
		.size = sizeof filter,
		.set = args->operands[0],
		.counters = args->operand_count > 1 ? args->operands[1] : cli_value(args, "counters"),
		.search = cli_value(args, "search"),
		.all = cli_value(args, "all") != NULL,
	};
	const char *plan = cli_value(args, "plan");
	bool lists_counters = filter.set || filter.counters || filter.search;
	bool lists_platforms = cli_value(args, "platforms") != NULL;
	struct oatrace_metrics *metrics = NULL;
	struct oatrace_error err;
	int format = OATRACE_FORMAT_TEXT;

	if (!cli_choice(args, "format", formats, &format))
		return CLI_FAILED;
	if (lists_counters + lists_platforms + (plan != NULL) > 1)
		return cli_fail("--plan and --platforms each stand alone, without a set, a counter or --search");
	if (args->operand_count > 1 && cli_value(args, "counters"))
		return cli_fail("name the counters either after the set or with -c, not both");
	struct oatrace_output output = { .file = stdout, .format = (enum oatrace_format)format };
	enum oatrace_status status = lists_platforms ? OATRACE_OK : open_chosen(args, &options, &metrics, &err);

	if (status == OATRACE_OK && !metrics && !lists_platforms) {
		if (plan || (lists_counters && !filter.search))
			return cli_fail("pass --platform NAME, which 'oatrace metrics --platforms' lists: %s",
					err.message);
		cli_say("no GPU is at hand; pass --platform NAME to choose one of the platforms");
		if (filter.search)
			status = oatrace_metrics_open(&options, &metrics, &err);
	}
	if (status == OATRACE_OK)
		status = !metrics	  ? oatrace_metrics_platforms(&output, &err)
			 : plan		  ? oatrace_metrics_plan(metrics, plan, &output, &err)
			 : lists_counters ? oatrace_metrics_counters(metrics, &filter, &output, &err)
					  : oatrace_metrics_sets(metrics, &filter, &output, &err);
	oatrace_metrics_close(metrics);
	return status == OATRACE_OK ? CLI_OK : cli_error(&err);
}

const struct cli_command cli_metrics = {
	.name = "metrics",
	.operands = "[SET [COUNTER,...]]",
	.summary = "List metric sets and counters, and plan the passes that a choice needs",
	.details = "With no operand, lists the sets of the GPU at hand, or of --platform. With neither, lists the "
		   "platforms.\n"
		   "Intel's definitions are looked for below the folders in OATRACE_METRICS, then where\n"
		   "oatrace-fetch-metrics puts them. The set Basic is built in.\n\n"
		   "Examples:\n"
		   "  oatrace metrics --platform tglgt2\n"
		   "  oatrace metrics --platform tglgt2 RenderBasic EuActive\n"
		   "  oatrace metrics --platform bmg --search 'l3 miss'\n"
		   "  oatrace metrics --platform sklgt2 --plan GpuBusy,SamplersBusy,EuThreadOccupancy\n",
	.options =
		(const struct cli_option[]){
			{ "platform", 0, "NAME", "Use this platform's definitions; no GPU is needed" },
			{ "device", 'd', "DEVICE", "Use this GPU: a node or a PCI address" },
			{ "counters", 'c', "COUNTER,...", "Describe these counters: unit, equation and maximum" },
			{ "search", 0, "TEXT", "List the counters with TEXT in a name or the description" },
			{ "plan", 0, "COUNTER,...", "Show the fewest sets that hold these counters" },
			{ "all", 0, NULL, "Also list the Ext* sets, and counters that the GPU lacks" },
			{ "platforms", 0, NULL, "List the platforms" },
			{ "format", 0, "FORMAT", "text, csv or json" },
			{ 0 },
		},
	.max_operands = 2,
	.run = run,
};
