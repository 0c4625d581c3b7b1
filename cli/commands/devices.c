#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/files.h"
#include "cli/record_lists.h"
#include "oatrace/devices.h"

/* Reasons are sentences, so the text form is a paragraph for each GPU rather than a table. */
struct listing {
	const struct oatrace_column *columns;
	size_t column_count;
	const struct oatrace_cell *row;
	char device[32];
};

static const struct oatrace_cell *cell(const struct listing *listing, const char *name)
{
	size_t i = 0;

	while (strcmp(listing->columns[i].name, name))
		i++;
	return &listing->row[i];
}

static void print_text(const struct listing *listing, const char *before, const char *name, const char *after)
{
	if (!cell(listing, name)->known)
		return;
	fputs(before, stdout);
	oatrace_print_text(stdout, cell(listing, name)->text);
	fputs(after, stdout);
}

static void print_device(struct listing *listing)
{
	print_text(listing, *listing->device ? "\n" : "", "device", "");
	print_text(listing, "  ", "name", strcmp(cell(listing, "simulated")->text, "yes") ? "" : " (simulated)");
	print_text(listing, "\n  ", "node", "");
	print_text(listing, ", driver ", "driver", "");
	print_text(listing, ", PCI id ", "pci_id", "");
	print_text(listing, ", platform ", "platform", "");
	if (cell(listing, "eus")->known)
		printf(", %" PRIu64 " EUs", cell(listing, "eus")->integer);
	if (cell(listing, "max_hz")->known)
		printf(", up to %" PRIu64 " MHz", cell(listing, "max_hz")->integer / 1000000);
	putchar('\n');
	print_text(listing, "  EU stalls: ", "eu_stall", "\n");
	snprintf(listing->device, sizeof listing->device, "%s", cell(listing, "device")->text);
}

static void print_unit(const struct listing *listing)
{
	if (cell(listing, "unit")->known)
		printf("  OA unit %" PRIu64 ", %s: ", cell(listing, "unit_id")->integer, cell(listing, "unit")->text);
	else
		fputs("  OA counters: ", stdout);
	print_text(listing, "", "status", "");
	if (cell(listing, "shortest_period_ns")->known)
		printf(", periods from %s", oatrace_time_phrase(cell(listing, "shortest_period_ns")->integer).text);
	print_text(listing, "\n    ", "reason", "");
	print_text(listing, "\n    ", "rate_limit", "");
	putchar('\n');
}

static void print_check(const struct listing *listing)
{
	if (!strcmp(cell(listing, "check")->text, "record")) {
		print_text(listing, "", "device", "");
		print_text(listing, ", ", "unit", " unit");
		putchar('\n');
	}
	printf("  %s  ", cell(listing, "result")->text);
	print_text(listing, "", "check", ":");
	if (cell(listing, "measured")->known)
		printf(" %.7g", cell(listing, "measured")->real);
	if (cell(listing, "expected")->known)
		printf(", expected %.7g", cell(listing, "expected")->real);
	print_text(listing, cell(listing, "measured")->known ? " (" : " ", "detail",
		   cell(listing, "measured")->known ? ")\n" : "\n");
}

static enum oatrace_status take_columns(void *user, const struct oatrace_column *columns, size_t count)
{
	struct listing *listing = user;

	listing->columns = columns;
	listing->column_count = count;
	return OATRACE_OK;
}

static enum oatrace_status take_units(void *user, const struct oatrace_cell *cells, size_t count)
{
	struct listing *listing = user;

	for (listing->row = cells; count--; listing->row += listing->column_count) {
		if (strcmp(listing->device, cell(listing, "device")->text))
			print_device(listing);
		print_unit(listing);
	}
	return OATRACE_OK;
}

static enum oatrace_status take_checks(void *user, const struct oatrace_cell *cells, size_t count)
{
	struct listing *listing = user;

	for (listing->row = cells; count--; listing->row += listing->column_count)
		print_check(listing);
	return OATRACE_OK;
}

static int run(const struct cli_args *args)
{
	bool tests = cli_value(args, "self-test"), purges = cli_value(args, "purge-configs");
	bool lists_configs = purges || cli_value(args, "configs");
	struct listing listing = { 0 };
	struct oatrace_error err;
	struct oatrace_output output;
	size_t failures = 0;
	char *devices;

	if (tests && lists_configs)
		return cli_fail(
			"--self-test does not go with --configs or --purge-configs; run them one after the other");
	if (!cli_output(args, &output) || !cli_joined_values(args, "device", &devices))
		return CLI_FAILED;
	struct oatrace_devices_options options = { sizeof options, devices, cli_value(args, "platform") };

	if (output.format == OATRACE_FORMAT_TEXT && !lists_configs)
		output = (struct oatrace_output){ .columns = take_columns,
						  .rows = tests ? take_checks : take_units,
						  .user = &listing };
	enum oatrace_status status = tests	     ? oatrace_devices_test(&options, &output, &failures, &err)
				     : lists_configs ? oatrace_devices_configs(&options, purges, &output, &err)
						     : oatrace_devices_list(&options, &output, &err);

	free(devices);
	if (status != OATRACE_OK)
		return cli_error(&err);
	fflush(stdout);
	if (failures)
		cli_say("%zu check%s failed; if the details name no remedy, please send us this output", failures,
			failures == 1 ? "" : "s");
	else if (tests)
		cli_say("no check failed; a result from real hardware is worth sending to us either way");
	return failures ? CLI_CHECK_FAILED : CLI_OK;
}

const struct cli_command cli_devices = {
	.name = "devices",
	.operands = "",
	.summary = "List GPUs and OA units, and what blocks recording",
	.details = "The self-test records each unit for a moment, and exits with 1 if a check fails.\n",
	.options =
		(const struct cli_option[]){
			{ "device", 'd', "DEVICE", "Only this node or PCI address; may be repeated" },
			{ "self-test", 0, NULL, "Check clocks, period and the test set's known ratios" },
			{ "configs", 0, NULL, "List the configs that are loaded in the kernel" },
			{ "purge-configs", 0, NULL, "Remove them all, whoever loaded them" },
			{ "platform", 0, "NAME", "Take the GPU for this platform, whatever its PCI id" },
			CLI_FORMAT_OPTION,
			{ 0 },
		},
	.run = run,
};
