/* The stalls that some options choose, added up by address and matched to shaders. Every view starts from this. */
#ifndef ANALYZER_STALLS_PROFILE_H
#define ANALYZER_STALLS_PROFILE_H

#include "analyzer/stalls/source.h"
#include "format/shaders.h"
#include "oatrace/convert.h"

/* A shader, or one of the two stand-ins for addresses that have none or several. */
struct oat_owner {
	const char *name;
	const struct oat_shader *shader; /* NULL for a stand-in */
	const struct oat_instruction *instructions;
	struct oat_stall_row row; /* its sums, at its address as a record would give it */
	uint64_t last;		  /* its last byte */
	bool has_rows;
};

/* An address, and what lies there. */
struct oat_site {
	uint64_t address;
	const struct oat_stall_row *row;
	const struct oat_owner *owner;
	const struct oat_instruction *instruction; /* may be NULL */
};

typedef OAT_ARRAY(struct oat_site) oat_sites;

struct oat_profile {
	struct oatrace_file *file;
	struct oatrace_stall_options options;
	oat_stall_sources sources;	 /* those that were chosen */
	bool is_intact[OAT_MAX_STREAMS]; /* by series: some frame of it could be read */
	bool has_reason[OAT_REASONS];
	uint64_t address_mask;
	uint64_t duration_ns;		       /* that the chosen reads cover, added up over the streams */
	uint64_t damage_from_ns, damage_to_ns; /* around all of totals.damaged */
	uint64_t resets;		       /* the drops that are due to a reset of the GPU */

	struct oat_stall_sums sums;
	struct oat_stall_row total;
	struct oatrace_stall_totals totals;

	struct oat_shaders shaders;
	OAT_ARRAY(struct oat_owner) owners; /* by address, and then the stand-ins */
	struct oat_owner *unknown, *ambiguous;
	oat_sites sites; /* one for each row of the sums */
};

/* Free it even after a failure. */
enum oatrace_status oat_profile_make(struct oat_profile *profile, struct oatrace_file *file,
				     const struct oatrace_stall_options *options, struct oatrace_error *err);
void oat_profile_free(struct oat_profile *profile);

/* The same for what a conversion chooses. Losses are noted. */
enum oatrace_status oat_profile_for_export(struct oat_profile *profile, struct oatrace_file *file,
					   const struct oatrace_convert_options *options, struct oatrace_error *err);

/* Its steps: the sums of the chosen reads, and then their owners and sites. */
enum oatrace_status oat_profile_add_up(struct oat_profile *profile, struct oatrace_error *err);
enum oatrace_status oat_profile_locate(struct oat_profile *profile, struct oatrace_error *err);

/* Tells each way in which records are missing from what was asked for, and returns whether there is any. */
bool oat_profile_tell_losses(const struct oat_profile *profile, const struct oatrace_notes *notes);

/* Both append to `out`, and are false without memory. */
bool oat_sites_hottest(const struct oat_profile *profile, uint64_t most, oat_sites *out);
bool oat_sites_listed(const struct oat_profile *profile, oat_sites *out); /* with the instructions between them */

/* The owners that have rows, as sites, the hottest first. */
bool oat_sites_of_owners(const struct oat_profile *profile, oat_sites *out);

/* Fills in the reasons that the layouts have, the most frequent first, and returns their number. */
size_t oat_profile_reasons(const struct oat_profile *profile, size_t reasons[OAT_REASONS]);

/* In percent of all samples; 0 if there are none. */
double oat_profile_share(const struct oat_profile *profile, uint64_t samples);

/* The stall records that an export covers. */
struct oatrace_stall_options oat_stall_options_of(const struct oatrace_convert_options *options);

#endif
