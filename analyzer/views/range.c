#include "analyzer/view.h"

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	(void)scene;
	(void)emitter;
	return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "this view is not written yet");
}

const struct oat_view oat_range_view = { .name = "range", .end = end };
