/* The life of a simulation: its tree, its command, and its totals. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "simulator/supervisor/supervisor.h"

OATRACE_API sim_run_function oatrace_simulator_run;

static enum oatrace_status cannot(const char *action, const char *name, struct oatrace_error *err)
{
	return oat_fail(err, OATRACE_ERR_IO, "cannot %s %s: %s", action, name, strerror(errno));
}

static enum oatrace_status map_state(const char *root, size_t size, struct oatrace_error *err)
{
	char path[PATH_MAX + sizeof SIM_STATE_FILE];
	pthread_mutexattr_t attributes;

	snprintf(path, sizeof path, "%s" SIM_STATE_FILE, root);

	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	void *memory = fd < 0 || ftruncate(fd, (off_t)size)
			       ? MAP_FAILED
			       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	enum oatrace_status status = memory == MAP_FAILED ? cannot("create", path, err) : OATRACE_OK;

	if (fd >= 0)
		close(fd);
	OAT_TRY(status);
	sim = memory;
	snprintf(sim->root, sizeof sim->root, "%s", root);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&sim->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	return OATRACE_OK;
}

static bool prepend(const char *variable, const char *value)
{
	const char *old = getenv(variable);
	struct oat_buffer joined = { 0 };

	oat_buffer_printf(&joined, "%s%s%s", value, old ? ":" : "", old ? old : "");

	bool done = !setenv(variable, oat_buffer_string(&joined), 1) && !joined.failed;

	oat_buffer_free(&joined);
	return done;
}

/* Runs in the child, and returns only on failure. */
static void become_command(const struct sim_options *options, const sigset_t *mask)
{
	/* LD_PRELOAD cannot hold a path with a space or a colon. */
	struct sim_path link = sim_path("/liboatrace-simulator.so");
	bool awkward = strpbrk(options->library, " :");

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	/* AddressSanitizer works behind a preloaded library that leaves malloc() alone, but must be told so. */
	if ((!awkward || !symlink(options->library, link.text)) &&
	    prepend("LD_PRELOAD", awkward ? link.text : options->library) &&
	    prepend("ASAN_OPTIONS", "verify_asan_link_order=0") && !setenv(SIM_ENVIRONMENT, sim->root, 1))
		execvp(options->command[0], options->command);
}

/* Passes signals on until the child ends. Those from the terminal have reached it already. */
static int wait_for(pid_t child, const sigset_t *signals)
{
	int status = 0;
	siginfo_t info;

	while (!waitpid(child, &status, WNOHANG)) {
		int number = sigwaitinfo(signals, &info);

		if (number > 0 && number != SIGCHLD && (info.si_code != SI_KERNEL || number == SIGHUP))
			kill(child, number);
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static enum oatrace_status run_command(const struct sim_options *options, int *exit_status, struct oatrace_error *err)
{
	static const int handled[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
	sigset_t signals, usual;

	sigemptyset(&signals);
	for (size_t i = 0; i < OAT_COUNT(handled); i++)
		sigaddset(&signals, handled[i]);
	signal(SIGCHLD, SIG_DFL);
	/* They stay blocked to the end, so that a late one cannot cut the clearing up short. */
	sigprocmask(SIG_BLOCK, &signals, &usual);

	pid_t child = fork();

	if (!child) {
		become_command(options, &usual);
		sim->exec_error = errno;
		_exit(127);
	}
	if (child > 0) {
		*exit_status = wait_for(child, &signals);
		errno = sim->exec_error;
	}
	return child < 0 || sim->exec_error ? cannot("run", options->command[0], err) : OATRACE_OK;
}

static enum oatrace_status start_log(const char *name, struct oatrace_error *err)
{
	FILE *log = fopen(name, "we");

	return log && !fclose(log) && realpath(name, sim->log) ? OATRACE_OK : cannot("write", name, err);
}

static enum oatrace_status save(const char *name, void (*write_text)(struct oat_buffer *), struct oatrace_error *err)
{
	struct oat_buffer text = { 0 };

	sim_lock();
	write_text(&text);
	sim_unlock();

	FILE *out = text.failed ? NULL : strcmp(name, "-") ? fopen(name, "we") : fdopen(dup(STDOUT_FILENO), "w");
	bool written = out && fwrite(text.bytes, text.size, 1, out);
	enum oatrace_status status = out && !fclose(out) && written ? OATRACE_OK : cannot("write", name, err);

	oat_buffer_free(&text);
	return status;
}

/* Finds out before the command runs, without touching a file that is there. */
static enum oatrace_status check_writable(const char *name, struct oatrace_error *err)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd >= 0 && !close(fd) && !unlink(name))
		return OATRACE_OK;
	return errno == EEXIST && !access(name, W_OK) ? OATRACE_OK : cannot("write", name, err);
}

static enum oatrace_status spare_inputs(const struct sim_options *options, const char *option, const char *name,
					struct oatrace_error *err)
{
	const char *replayed = options->replay_source ?: "";
	const char *const inputs[] = { strcmp(replayed, "-") ? replayed : "/dev/stdin", sim->stall_file.path };
	struct stat input, output;

	for (size_t i = 0; name && i < OAT_COUNT(inputs); i++) {
		if (!stat(inputs[i], &input) && !stat(name, &output) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return oat_fail(err, OATRACE_ERR_ARGUMENT,
					"--%s would overwrite the file being replayed; name another", option);
	}
	return OATRACE_OK;
}

static enum oatrace_status simulate(const struct sim_options *options, int *exit_status, struct oatrace_error *err)
{
	OAT_TRY(sim_set_up(options, err));
	if (options->totals && strcmp(options->totals, "-"))
		OAT_TRY(check_writable(options->totals, err));
	OAT_TRY(spare_inputs(options, "log", options->log, err));
	OAT_TRY(spare_inputs(options, "totals", options->totals, err));
	OAT_TRY(spare_inputs(options, "shader-dump", options->shader_dump, err));
	if (options->shader_dump)
		OAT_TRY(save(options->shader_dump, sim_write_shader_dump, err));
	if (options->log)
		OAT_TRY(start_log(options->log, err));
	OAT_TRY(run_command(options, exit_status, err));
	if (sim->totals_count > SIM_MAX_TOTALS)
		oat_note(options->notes, "the totals cover only the first %d streams", SIM_MAX_TOTALS);
	return options->totals ? save(options->totals, sim_write_totals, err) : OATRACE_OK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

enum oatrace_status oatrace_simulator_run(const struct sim_options *options, int *exit_status,
					  struct oatrace_error *err)
{
	const char *temporary = getenv("TMPDIR");
	size_t size = sizeof *sim + (options->replay ? SIM_MAX_CORRELATIONS * sizeof *sim->correlations : 0);
	char parent[PATH_MAX], root[PATH_MAX];

	if (sim)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"a simulation cannot run inside another; start it from outside");
	temporary = temporary && *temporary ? temporary : "/tmp";
	if (!realpath(temporary, parent) ||
	    snprintf(root, sizeof root, "%s/oatrace-simulation-XXXXXX", parent) >= PATH_MAX / 2 || !mkdtemp(root))
		return oat_fail(err, OATRACE_ERR_IO, "cannot make a folder in %s: %s; set TMPDIR to another", temporary,
				strerror(errno));

	enum oatrace_status status = map_state(root, size, err);

	if (status == OATRACE_OK) {
		status = simulate(options, exit_status, err);
		munmap(sim, size);
		sim = NULL;
	}
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return status;
}
