#include "analyzer/export/export.h"

#include <strings.h>

#include "analyzer/replay.h"
#include "base/text.h"

static const struct format {
	const char *name;
	const char *extensions[3];
	oat_exporter *write;
} formats[] = {
	{ "oatrace", { ".oat" }, oat_export_oatrace },
	{ "igt", { ".record", ".igt" }, oat_export_igt },
	{ "perfetto", { ".pftrace", ".perfetto-trace", ".perfetto" }, oat_export_perfetto },
	{ "html", { ".html", ".htm" }, oat_export_html },
	{ "pprof", { ".pprof", ".pb.gz", ".prof" }, oat_export_pprof },
	{ "folded", { ".folded", ".collapsed" }, oat_export_folded },
};

static bool has_extension(const struct format *format, const char *path)
{
	for (size_t i = 0; i < OAT_COUNT(format->extensions) && format->extensions[i]; i++) {
		size_t length = strlen(format->extensions[i]);

		if (strlen(path) >= length && !strcasecmp(path + strlen(path) - length, format->extensions[i]))
			return true;
	}
	return false;
}

static enum oatrace_status choose_format(const char *name, const char *path, const struct format **out,
					 struct oatrace_error *err)
{
	char names[128] = "";

	name = !name && (!strcmp(path, "-") || !strncmp(path, "/dev/", 5)) ? formats->name : name;
	for (const struct format *format = *out = formats; format < formats + OAT_COUNT(formats); *out = ++format) {
		if (name ? !strcasecmp(name, format->name) : has_extension(format, path))
			return OATRACE_OK;
		snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "", format->name);
	}
	if (name)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "there is no format '%s'; use one of %s", name, names);
	return oat_fail(err, OATRACE_ERR_ARGUMENT,
			"the name %s does not say which format to write; end it in .oat, or give --format (%s)", path,
			names);
}

enum oatrace_status oatrace_convert(struct oatrace_file *file, const char *path,
				    const struct oatrace_convert_options *theirs, struct oatrace_error *err)
{
	struct oatrace_convert_options options;
	const struct format *format;
	struct oat_output output;

	OAT_TRY(oat_copy_options(&options, sizeof options, theirs, err));
	if (options.to_ns && options.to_ns <= options.from_ns)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the window is empty; --to must be later than --from");
	if (oat_is_same_path(options.shaders, path))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the output would replace the shaders; name another");
	OAT_TRY(oat_output_open(&output, path, file->input.fd, err));
	struct oat_sink sink = oat_output_sink(&output);
	enum oatrace_status status = choose_format(options.format, path, &format, err);

	if (status == OATRACE_OK)
		status = format->write(file, &options, &sink, err);
	return oat_output_close(&output, status, err);
}

enum oatrace_status oat_narrow_feed(struct oat_feed *feed, const struct oatrace_convert_options *options,
				    struct oatrace_error *err)
{
	uint64_t origin;

	if (!options->from_ns && !options->to_ns)
		return OATRACE_OK;
	OAT_TRY(oat_common_origin(feed, &origin, err));
	feed->trims = true;
	if (options->from_ns)
		feed->from = origin + OAT_MIN(oat_ns_to_ticks(feed->stream, options->from_ns), UINT64_MAX - origin);
	if (options->to_ns)
		feed->to = origin + OAT_MIN(oat_ns_to_ticks(feed->stream, options->to_ns), UINT64_MAX - origin);
	return OATRACE_OK;
}

enum oatrace_status oat_drain(struct oat_buffer *buffer, const struct oat_sink *sink, struct oatrace_error *err)
{
	size_t size = buffer->size;

	buffer->size = 0;
	return buffer->failed ? oat_no_memory(err)
	       : size	      ? sink->write(sink->user, buffer->bytes, size, err)
			      : OATRACE_OK;
}
