#include "engine/platform.h"

#include <strings.h>

#include "base/text.h"

enum { BOTH = OAT_I915 | OAT_XE, SWITCH_REASON = 1 << 22, TRIGGER_REASON = 1 << 25 };

/* clang-format off */
#define GEN8_CONTEXTS  { .valid = 1 << 25, .id_mask = 0x1fffff }
#define GEN9_CONTEXTS  { .valid = 1 << 16, .id_mask = 0x1fffff, .idle_id = 0xfffff }
#define GEN10_CONTEXTS { .valid = 1 << 16, .id_mask = 0x1fffff }
/* Execlists put the id at bits 15:5 and GuC at 22:7. No file says which ran, so keep both ranges. */
#define GEN11_CONTEXTS { .valid = 1 << 16, .id_mask = 0x007fffe0, .idle_id = 0xffe0 }
#define XEHP_CONTEXTS  { .valid = 1 << 16, .latch = SWITCH_REASON, .marker = TRIGGER_REASON, .id_mask = 0x007fff80 }
#define XE2_CONTEXTS   { .valid = 1 << 16, .latch = SWITCH_REASON, .marker = TRIGGER_REASON, .id_mask = UINT32_MAX }

/* The render and media layouts, then the context rule. */
#define HSW_REPORTS   OAT_LAYOUT_A45, OAT_LAYOUT_NONE, { 0 }
#define GEN8_REPORTS  OAT_LAYOUT_A32U40, OAT_LAYOUT_NONE, GEN8_CONTEXTS
#define GEN9_REPORTS  OAT_LAYOUT_A32U40, OAT_LAYOUT_NONE, GEN9_CONTEXTS
#define GEN10_REPORTS OAT_LAYOUT_A32U40, OAT_LAYOUT_NONE, GEN10_CONTEXTS
#define GEN11_REPORTS OAT_LAYOUT_A32U40, OAT_LAYOUT_NONE, GEN11_CONTEXTS
#define XEHP_REPORTS  OAT_LAYOUT_A24U40, OAT_LAYOUT_NONE, XEHP_CONTEXTS
#define MTL_REPORTS   OAT_LAYOUT_A24U40, OAT_LAYOUT_MPEC8U32, XEHP_CONTEXTS
#define XE2_REPORTS   OAT_LAYOUT_PEC64U64, OAT_LAYOUT_MPEC8U32, XE2_CONTEXTS

#define NARROW(slices)      { (slices), 3, 3, false }
#define WIDE(cores)         { 1, (cores), 8, false }
#define FLAT(slices, cores) { (slices), (cores), 8, true }

/* In order of version. */
static const struct oat_platform platforms[] = {
	{ "hsw",    "Haswell",         750,  OAT_I915, 7, 12500000, HSW_REPORTS,   OAT_FAMILY_HSW,  NARROW(2), NULL },
	{ "bdw",    "Broadwell",       800,  OAT_I915, 7, 12500000, GEN8_REPORTS,  OAT_FAMILY_GEN8, NARROW(2), NULL },
	{ "chv",    "Cherry View",     800,  OAT_I915, 7, 12500000, GEN8_REPORTS,  OAT_FAMILY_GEN8, NARROW(1), NULL },
	{ "bxt",    "Broxton",         900,  OAT_I915, 6, 19200000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(1), NULL },
	{ "glk",    "Gemini Lake",     900,  OAT_I915, 6, 19200000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(1), NULL },
	{ "sklgt2", "Skylake GT2",     900,  OAT_I915, 7, 12000000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(1), NULL },
	{ "sklgt3", "Skylake GT3",     900,  OAT_I915, 7, 12000000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(2), NULL },
	{ "sklgt4", "Skylake GT4",     900,  OAT_I915, 7, 12000000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(3), NULL },
	{ "kblgt2", "Kaby Lake GT2",   900,  OAT_I915, 7, 12000000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(1), NULL },
	{ "kblgt3", "Kaby Lake GT3",   900,  OAT_I915, 7, 12000000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(3), NULL },
	{ "cflgt2", "Coffee Lake GT2", 900,  OAT_I915, 7, 12000000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(1), NULL },
	{ "cflgt3", "Coffee Lake GT3", 900,  OAT_I915, 7, 12000000, GEN9_REPORTS,  OAT_FAMILY_GEN8, NARROW(2), NULL },
	{ "cnl",    "Cannon Lake",     1000, OAT_I915, 7, 0,        GEN10_REPORTS, OAT_FAMILY_GEN8, NARROW(4), NULL },
	{ "icl",    "Ice Lake",        1100, OAT_I915, 7, 0,        GEN11_REPORTS, OAT_FAMILY_GEN8, WIDE(8),   NULL },
	{ "ehl",    "Elkhart Lake",    1100, OAT_I915, 7, 0,        GEN11_REPORTS, OAT_FAMILY_GEN8, WIDE(8),   NULL },
	{ "tglgt1", "Tiger Lake GT1",  1200, BOTH,   7,  0, GEN11_REPORTS, OAT_FAMILY_GEN12,   WIDE(6),    NULL },
	{ "tglgt2", "Tiger Lake GT2",  1200, BOTH,   7,  0, GEN11_REPORTS, OAT_FAMILY_GEN12,   WIDE(6),    "tgl" },
	{ "rkl",    "Rocket Lake",     1200, BOTH,   7,  0, GEN11_REPORTS, OAT_FAMILY_GEN12,   WIDE(6),    NULL },
	{ "adl",    "Alder Lake",      1200, BOTH,   7,  0, GEN11_REPORTS, OAT_FAMILY_GEN12,   WIDE(6),    NULL },
	{ "dg1",    "DG1",             1210, BOTH,   7,  0, GEN11_REPORTS, OAT_FAMILY_GEN12,   WIDE(6),    NULL },
	{ "acmgt1", "Alchemist G11",   1255, BOTH,   8,  0, XEHP_REPORTS,  OAT_FAMILY_ACM_GT1, FLAT(8, 4), NULL },
	{ "acmgt2", "Alchemist G12",   1255, BOTH,   8,  0, XEHP_REPORTS,  OAT_FAMILY_ACM,     FLAT(8, 4), NULL },
	{ "acmgt3", "Alchemist G10",   1255, BOTH,   8,  0, XEHP_REPORTS,  OAT_FAMILY_ACM,     FLAT(8, 4), NULL },
	{ "pvc",    "Ponte Vecchio",   1260, OAT_XE, 8,  0, XEHP_REPORTS,  OAT_FAMILY_PVC,     FLAT(8, 8), NULL },
	{ "mtlgt2", "Meteor Lake GT2", 1270, BOTH,   8,  0, MTL_REPORTS,   OAT_FAMILY_MTL,     FLAT(2, 4), "arlgt1" },
	{ "mtlgt3", "Meteor Lake GT3", 1271, BOTH,   8,  0, MTL_REPORTS,   OAT_FAMILY_MTL,     FLAT(2, 4), "arlgt2" },
	{ "bmg",    "Battlemage",      2001, OAT_XE, 8,  0, XE2_REPORTS,   OAT_FAMILY_XE2,     FLAT(8, 4), NULL },
	{ "lnl",    "Lunar Lake",      2004, OAT_XE, 8,  0, XE2_REPORTS,   OAT_FAMILY_XE2,     FLAT(2, 4), NULL },
	{ "ptl",    "Panther Lake",    3000, OAT_XE, 10, 0, XE2_REPORTS,   OAT_FAMILY_XE3,     FLAT(2, 6), NULL },
};
/* clang-format on */

const struct oat_platform *oat_platform_at(size_t index)
{
	return index < OAT_COUNT(platforms) ? &platforms[index] : NULL;
}

enum oatrace_status oat_platform_named(const char *name, const struct oat_platform **out, struct oatrace_error *err)
{
	struct oat_suggestions suggestions = { .wanted = name };

	for (size_t i = 0; (*out = oat_platform_at(i)); i++) {
		if (!strcasecmp(platforms[i].name, name) ||
		    (platforms[i].alias && !strcasecmp(platforms[i].alias, name)))
			return OATRACE_OK;
	}
	/* Names are so short that "skl" is nearer to "rkl" than to "sklgt2", which is the one meant. */
	for (size_t i = 0; i < OAT_COUNT(platforms); i++) {
		if (!strncasecmp(platforms[i].name, name, strlen(name)))
			oat_suggest(&suggestions, platforms[i].name);
	}
	bool is_prefix = suggestions.names[0] != NULL;

	for (size_t i = 0; !is_prefix && i < OAT_COUNT(platforms); i++)
		oat_suggest(&suggestions, platforms[i].name);
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "there is no platform '%s'%s", name,
			oat_suggestion(&suggestions, "'oatrace metrics --platforms' lists them"));
}

const struct oat_platform *oat_platform_like(uint32_t version, enum oat_layout_id layout)
{
	const struct oat_platform *newest = &platforms[OAT_COUNT(platforms) - 1];

	for (size_t i = OAT_COUNT(platforms); i-- > 0;) {
		if (version ? platforms[i].version <= version : platforms[i].render_layout == layout)
			return &platforms[i];
	}
	return version ? platforms : newest;
}

enum oatrace_status oat_identify_device(struct oat_arena *arena, struct oat_device *device, const char *override,
					enum oat_layout_id layout, const struct oat_platform **out,
					struct oatrace_error *err)
{
	const struct oat_product *product = oat_product_of(device->pci_id, oat_topology_eus(&device->topology));

	if (!override && !product) {
		*out = oat_platform_like(device->version, layout);
		device->platform = "";
		device->name = oat_arena_printf(arena, "Intel GPU 0x%04x", device->pci_id);
		return device->name ? OATRACE_OK : oat_no_memory(err);
	}
	OAT_TRY(oat_platform_named(override ? override : product->platform, out, err));
	bool as_guessed = product && !strcmp(product->platform, (*out)->name);

	device->platform = (*out)->name;
	device->name = as_guessed ? product->title : (*out)->title;
	if (!as_guessed || !device->version)
		device->version = (*out)->version;
	return OATRACE_OK;
}
