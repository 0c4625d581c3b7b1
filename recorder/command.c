#include "recorder/command.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/family.h"
#include "recorder/rendezvous.h"
#include "recorder/system.h"
#include "recorder/user.h"

/* Everything that the child needs, since it may not allocate. */
struct launch {
	char *const *words;
	char **environment;
	struct oat_user user;
	struct oat_account account;
	bool spare_stdout;
};

struct failure {
	bool as_user;
	int code;
};

/* sudo points the last three at root. */
static bool prepare(struct launch *launch, struct oat_arena *arena, const char *recorder)
{
	if (launch->user.is_invoker && !oat_user_account(&launch->user, arena, &launch->account))
		return false;
	const char *const changes[][2] = { { OAT_RECORDER_VARIABLE, recorder },
					   { "HOME", launch->account.home },
					   { "USER", launch->account.name },
					   { "LOGNAME", launch->account.name } };
	size_t count = 0, made = 0;

	while (environ && environ[count])
		count++;
	char **list = launch->environment = OAT_NEW(arena, char *, count + OAT_COUNT(changes) + 1);

	for (size_t i = 0; list && i < OAT_COUNT(changes); i++) {
		if (changes[i][1] && !(list[made++] = oat_arena_printf(arena, "%s=%s", changes[i][0], changes[i][1])))
			return false;
	}
	for (size_t i = 0, changed = made; list && i < count; i++) {
		bool is_replaced = false;

		for (size_t c = 0; c < changed; c++)
			is_replaced |= !strncmp(environ[i], list[c], strcspn(list[c], "=") + 1);
		if (!is_replaced)
			list[made++] = environ[i];
	}
	return list != NULL;
}

static _Noreturn void become_command(const struct launch *launch, int report)
{
	const struct oat_user *user = &launch->user;
	struct failure failure = { 0 };
	struct sigaction before;
	sigset_t none;

	/* An ignored SIGHUP is the user's own wish, through nohup. */
	for (int number = 1; number < NSIG; number++) {
		if (!sigaction(number, NULL, &before) && (number != SIGHUP || before.sa_handler != SIG_IGN))
			signal(number, SIG_DFL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	failure.as_user = user->is_invoker &&
			  (setgroups(launch->account.group_count, launch->account.groups) ||
			   setresgid(user->gid, user->gid, user->gid) || setresuid(user->uid, user->uid, user->uid));
	if (!failure.as_user && (!launch->spare_stdout || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0))
		execvpe(launch->words[0], launch->words, launch->environment);
	failure.code = errno;
	_exit(write(report, &failure, sizeof failure) < 0 ? 126 : 127);
}

static enum oatrace_status spawn(struct oat_command *command, const struct launch *launch, struct oatrace_error *err)
{
	struct failure failure = { 0 };
	sigset_t all, before;
	int report[2];

	if (pipe2(report, O_CLOEXEC))
		return oat_fail(err, OATRACE_ERR_IO, "cannot make a pipe: %s", strerror(errno));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork();

	if (!pid)
		become_command(launch, report[1]);
	failure.code = pid < 0 ? errno : 0;
	close(report[1]);
	if (pid > 0 && read(report[0], &failure, sizeof failure) > 0)
		waitpid(pid, NULL, 0);
	close(report[0]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure.as_user)
		return oat_fail(err, OATRACE_ERR_PERMISSION,
				"cannot run '%s' as user %u: %s; unset SUDO_UID to run it as root", launch->words[0],
				launch->user.uid, strerror(failure.code));
	if (failure.code)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "cannot run '%s': %s; check its name and PATH",
				launch->words[0], strerror(failure.code));
	*command = (struct oat_command){ .pid = pid, .ending = (int)syscall(SYS_pidfd_open, pid, 0) };
	return OATRACE_OK;
}

enum oatrace_status oat_command_start(struct oat_command *command, char *const *words, const char *recorder,
				      bool spare_stdout, struct oatrace_error *err)
{
	struct launch launch = { .words = words, .user = oat_user(), .spare_stdout = spare_stdout };
	struct oat_arena arena = { 0 };
	enum oatrace_status status =
		prepare(&launch, &arena, recorder) ? spawn(command, &launch, err) : oat_no_memory(err);

	oat_arena_free(&arena);
	return status;
}

static bool reap(struct oat_command *command, int flags)
{
	int status = 0;
	pid_t ended;

	if (!command->pid)
		return false;
	while ((ended = waitpid(command->pid, &status, flags)) < 0 && errno == EINTR)
		continue;
	if (!ended)
		return false;
	oat_close(&command->ending);
	command->pid = 0;
	command->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return true;
}

bool oat_command_reap(struct oat_command *command)
{
	return reap(command, WNOHANG);
}

static bool ends_within(struct oat_command *command, const oat_family *family, int ms)
{
	enum { STEP_MS = 20 };

	for (;; ms -= STEP_MS) {
		oat_command_reap(command);
		bool has_ended = !command->pid && !oat_family_signal(family, 0);

		if (has_ended || ms <= 0)
			return has_ended;
		poll(&(struct pollfd){ .fd = command->ending, .events = POLLIN }, 1, STEP_MS);
	}
}

/* The descendants are found first, since they cannot be once their parents have died. */
static void signal_all(const struct oat_command *command, oat_family *family, int number)
{
	oat_family_gather(family, command->pid);
	if (command->pid)
		kill(command->pid, number);
	oat_family_signal(family, number);
}

static void terminate(struct oat_command *command, const struct oatrace_notes *notes)
{
	oat_family family = { 0 };

	oat_note(notes, "the capture is over, so the command is being terminated");
	signal_all(command, &family, SIGTERM);
	if (!ends_within(command, &family, 5000)) {
		oat_note(notes, "the command ignored SIGTERM, and is being killed");
		signal_all(command, &family, SIGKILL);
		ends_within(command, &family, 1000);
	}
	free(family.items);

	/* A process that is stuck in a hung GPU's driver cannot even be killed. */
	oat_close(&command->ending);
	command->pid = 0;
}

bool oat_command_end(struct oat_command *command, int grace_ms, const struct oatrace_notes *notes)
{
	if (!command->pid)
		return false;
	if (ends_within(command, &(oat_family){ 0 }, grace_ms))
		return true;
	terminate(command, notes);
	return false;
}
