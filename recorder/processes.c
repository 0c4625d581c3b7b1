#include "recorder/processes.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "recorder/family.h"

/*
 * Looking through every descriptor of the machine is what costs. So only the recorded command's processes and new ones,
 * which are the likely ones to open a GPU, are searched at every sample, and each of the others at every twentieth.
 */
enum { YOUNG_SAMPLES = 10, SAMPLES_PER_SEARCH = 20 };

enum { NAME_BYTES = 16 };

struct process {
	uint32_t pid;
	bool is_ours;
	uint64_t young_until;
};

struct client {
	struct oat_client totals;
	unsigned fd;
	char name[NAME_BYTES + 1];
};

typedef OAT_ARRAY(struct process) processes;

struct oat_sampler {
	const struct oat_metadata *metadata;
	struct oat_queue *queue;
	struct oat_thread thread;
	int bell;
	uint64_t round;
	processes known, seen; /* by pid */
	OAT_ARRAY(struct client) clients;
};

/* As i915 and as xe call them. */
static const char *const class_names[OAT_ENGINE_CLASSES][2] = {
	{ "render", "rcs" }, { "copy", "bcs" }, { "video", "vcs" }, { "video-enhance", "vecs" }, { "compute", "ccs" },
};

/* The value on a line "PREFIXNAME: value", or NULL. */
static const char *value_of(const char *line, const char *prefix, const char *name)
{
	size_t first = strlen(prefix), second = strlen(name);

	if (strncmp(line, prefix, first) || strncmp(line + first, name, second) || line[first + second] != ':')
		return NULL;
	line += first + second + 1;
	return line + strspn(line, " \t");
}

static bool read_total(const char *line, const char *prefix, const char *name, uint64_t *total)
{
	const char *value = value_of(line, prefix, name);

	if (!value || !isdigit((unsigned char)*value))
		return false;
	*total = strtoull(value, NULL, 10);
	return true;
}

bool oat_fdinfo_parse(const char *text, const struct oat_metadata *metadata, struct oat_client *client)
{
	bool has_id = false, has_device = false;

	for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line != '\0') {
		const char *address = value_of(line, "drm-", "pdev");

		for (uint32_t i = 0; address && i < metadata->devices.count; i++) {
			const char *ours = metadata->devices.items[i]->pci_address;

			if (strcspn(address, " \t\n") == strlen(ours) && !strncasecmp(address, ours, strlen(ours))) {
				client->device = i;
				has_device = true;
			}
		}
		has_id |= read_total(line, "drm-", "client-id", &client->id);
		for (size_t c = 0; c < OAT_ENGINE_CLASSES; c++) {
			read_total(line, "drm-engine-", class_names[c][0], &client->busy[c]);
			read_total(line, "drm-cycles-", class_names[c][1], &client->busy[c]);
			read_total(line, "drm-total-cycles-", class_names[c][1], &client->total[c]);
		}
	}
	return has_id && has_device;
}

static bool read_client(const struct oat_sampler *sampler, struct client *client)
{
	uint32_t pid = client->totals.pid;
	char text[8192];

	client->totals = (struct oat_client){ .pid = pid };
	return oat_read_text(text, sizeof text, "/proc/%u/fdinfo/%u", pid, client->fd) &&
	       oat_fdinfo_parse(text, sampler->metadata, &client->totals) &&
	       oat_read_text(client->name, sizeof client->name, "/proc/%u/comm", pid);
}

static bool is_same(const struct client *a, const struct client *b)
{
	return a->totals.id == b->totals.id && a->totals.device == b->totals.device;
}

/* These keep a copy of what they open for a display server. */
static bool is_broker(const struct client *client)
{
	return !strcmp(client->name, "systemd") || !strcmp(client->name, "systemd-logind") ||
	       !strcmp(client->name, "seatd");
}

/* A client that is seen through several descriptors belongs to the first. */
static void consider(struct oat_sampler *sampler, uint32_t pid, unsigned fd)
{
	struct client found = { .totals.pid = pid, .fd = fd };

	for (size_t i = 0; i < sampler->clients.count; i++) {
		if (sampler->clients.items[i].totals.pid == pid && sampler->clients.items[i].fd == fd)
			return;
	}
	if (!read_client(sampler, &found) || is_broker(&found))
		return;
	for (size_t i = 0; i < sampler->clients.count; i++) {
		if (is_same(&sampler->clients.items[i], &found))
			return;
	}
	(void)OAT_PUSH(sampler->clients, found);
}

/* Reading the link, unlike stat, cannot hang on a file of a dead server. */
static void search(struct oat_sampler *sampler, uint32_t pid)
{
	static const char nodes[] = "/dev/dri/";
	char path[32], target[sizeof nodes - 1];

	snprintf(path, sizeof path, "/proc/%u/fd", pid);
	DIR *list = opendir(path);

	for (const struct dirent *entry; list && (entry = readdir(list));) {
		if (*entry->d_name != '.' &&
		    readlinkat(dirfd(list), entry->d_name, target, sizeof target) == sizeof target &&
		    !memcmp(target, nodes, sizeof target))
			consider(sampler, pid, (unsigned)strtoul(entry->d_name, NULL, 10));
	}
	if (list)
		closedir(list);
}

static int by_pid(const void *a, const void *b)
{
	uint32_t first = ((const struct process *)a)->pid, second = ((const struct process *)b)->pid;

	return (first > second) - (first < second);
}

static const struct process *find(const processes *list, uint32_t pid)
{
	return list->count
		       ? bsearch(&(struct process){ .pid = pid }, list->items, list->count, sizeof *list->items, by_pid)
		       : NULL;
}

static bool descends_from_us(const struct oat_sampler *sampler, uint32_t pid)
{
	uint32_t parent = (uint32_t)oat_parent_of((pid_t)pid);
	const struct process *known = find(&sampler->seen, parent);

	return parent == (uint32_t)getpid() || (known && known->is_ours);
}

static void find_clients(struct oat_sampler *sampler)
{
	DIR *list = opendir("/proc");
	processes spare = sampler->known;

	sampler->seen.count = 0;
	for (const struct dirent *entry; list && (entry = readdir(list));) {
		struct process process = { .pid = (uint32_t)strtoul(entry->d_name, NULL, 10) };
		const struct process *known = find(&sampler->known, process.pid);

		if (process.pid)
			(void)OAT_PUSH(sampler->seen, known ? *known : process);
	}
	if (list)
		closedir(list);
	if (sampler->seen.count)
		qsort(sampler->seen.items, sampler->seen.count, sizeof *sampler->seen.items, by_pid);
	for (size_t i = 0; i < sampler->seen.count; i++) {
		struct process *process = &sampler->seen.items[i];

		if (!process->young_until) {
			process->young_until = sampler->round ? sampler->round + YOUNG_SAMPLES : 1;
			process->is_ours = sampler->round && descends_from_us(sampler, process->pid);
		}
		if (process->is_ours || sampler->round < process->young_until ||
		    (sampler->round + process->pid) % SAMPLES_PER_SEARCH == 0)
			search(sampler, process->pid);
	}
	sampler->known = sampler->seen;
	sampler->seen = spare;
}

static bool has_been_busy(const struct client *client)
{
	uint64_t any = 0;

	for (size_t c = 0; c < OAT_ENGINE_CLASSES; c++)
		any |= client->totals.busy[c];
	return any != 0;
}

static void send_sample(struct oat_sampler *sampler, uint64_t cpu_ns)
{
	size_t most = sampler->clients.count;
	struct oat_item *item =
		oat_queue_event(OAT_ITEM_PROCESSES, most * (sizeof(struct oat_client) + NAME_BYTES + 1));

	if (!item)
		return;
	struct oat_client *clients = (struct oat_client *)item->bytes;
	char(*names)[NAME_BYTES + 1] = (void *)(clients + most);

	item->cpu_ns = cpu_ns;
	for (size_t i = 0; i < most; i++) {
		const struct client *client = &sampler->clients.items[i];

		if (!has_been_busy(client))
			continue;
		clients[item->client_count] = client->totals;
		clients[item->client_count++].name = memcpy(names[i], client->name, sizeof client->name);
	}
	oat_queue_push(sampler->queue, item);
}

/* The totals run on, so a sample that is skipped costs only resolution. */
static void sample(struct oat_sampler *sampler)
{
	size_t kept = 0;

	if (!oat_queue_wants_events(sampler->queue))
		return;
	find_clients(sampler);
	uint64_t before = oat_now(CLOCK_BOOTTIME);

	for (size_t i = 0; i < sampler->clients.count; i++) {
		struct client client = sampler->clients.items[i];

		if (read_client(sampler, &client) && is_same(&client, &sampler->clients.items[i]))
			sampler->clients.items[kept++] = client;
	}
	sampler->clients.count = kept;
	send_sample(sampler, before + (oat_now(CLOCK_BOOTTIME) - before) / 2);
	sampler->round++;
}

static void *run(void *user)
{
	struct oat_sampler *sampler = user;

	for (bool is_last = false; !is_last; sample(sampler))
		is_last = oat_bell_wait(sampler->bell, OAT_PROCESS_SAMPLE_NS);
	return NULL;
}

enum oatrace_status oat_sampler_start(const struct oat_metadata *metadata, struct oat_queue *queue,
				      struct oat_sampler **out, struct oatrace_error *err)
{
	struct oat_sampler *sampler = *out = calloc(1, sizeof *sampler);

	if (!sampler)
		return oat_no_memory(err);
	sampler->metadata = metadata;
	sampler->queue = queue;
	OAT_TRY(oat_bell_open(&sampler->bell, err));
	sample(sampler);
	return oat_thread_start(&sampler->thread, "oat-processes", run, sampler, err);
}

void oat_sampler_stop(struct oat_sampler *sampler)
{
	if (!sampler)
		return;
	oat_bell_ring(sampler->bell);
	oat_thread_join(&sampler->thread);
	oat_close(&sampler->bell);
	free(sampler->known.items);
	free(sampler->seen.items);
	free(sampler->clients.items);
	free(sampler);
}
