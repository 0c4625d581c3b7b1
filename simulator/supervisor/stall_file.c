/* The file of --stall-records. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "simulator/kernel/stalls.h"
#include "simulator/supervisor/supervisor.h"

enum oatrace_status sim_load_stall_file(const char *name, struct oatrace_error *err)
{
	struct sim_stall_file *file = &sim->stall_file;
	struct stat status;

	if (sim->main_gpu >= sim->gpu_count || !sim_has_stalls(&sim->gpus[sim->main_gpu]))
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"--stall-records needs a GPU with EU stalls; use -g pvc, lnl, bmg, ptl or xe3p");
	if (!realpath(name, file->path) || stat(file->path, &status) || access(file->path, R_OK))
		return oat_fail(err, OATRACE_ERR_IO, "cannot read %s: %s", name, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return oat_fail(err, OATRACE_ERR_IO, "%s is not a regular file; save the records in one", name);
	if (status.st_size % SIM_STALL_RECORD)
		return oat_fail(err, OATRACE_ERR_FORMAT,
				"%s has %lld bytes, which is no whole number of 64-byte records; is it cut short?",
				name, (long long)status.st_size);
	file->active = true;
	return OATRACE_OK;
}
