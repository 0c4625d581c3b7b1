/* Run under `oatrace simulate`: waits a minute in each way at once, and prints how long each seemed to take. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS = 60 };

static struct timespec from_now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	time.tv_sec += SECONDS;
	return time;
}

static void by_sleep(void)
{
	sleep(SECONDS);
}

static void by_usleep(void)
{
	usleep(SECONDS * 1000000);
}

static void by_deadline(void)
{
	struct timespec deadline = from_now(CLOCK_BOOTTIME);

	clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &deadline, NULL);
}

static void by_poll(void)
{
	poll(NULL, 0, SECONDS * 1000);
}

static void by_ppoll(void)
{
	ppoll(NULL, 0, &(struct timespec){ SECONDS, 0 }, NULL);
}

static void by_select(void)
{
	select(0, NULL, NULL, NULL, &(struct timeval){ SECONDS, 0 });
}

static void by_epoll(void)
{
	int fd = epoll_create1(0);
	struct epoll_event event;

	epoll_wait(fd, &event, 1, SECONDS * 1000);
	close(fd);
}

static void by_condition(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	struct timespec deadline = from_now(CLOCK_REALTIME);

	pthread_mutex_lock(&mutex);
	while (pthread_cond_timedwait(&condition, &mutex, &deadline) != ETIMEDOUT)
		;
	pthread_mutex_unlock(&mutex);
}

static void by_semaphore(void)
{
	struct timespec deadline = from_now(CLOCK_REALTIME);
	sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	sem_timedwait(&semaphore, &deadline);
	sem_destroy(&semaphore);
}

static struct way {
	const char *name;
	void (*wait)(void);
	pthread_t thread;
	double seconds;
} ways[] = {
	{ "sleep", .wait = by_sleep }, { "usleep", .wait = by_usleep },	      { "deadline", .wait = by_deadline },
	{ "poll", .wait = by_poll },   { "ppoll", .wait = by_ppoll },	      { "select", .wait = by_select },
	{ "epoll", .wait = by_epoll }, { "condition", .wait = by_condition }, { "semaphore", .wait = by_semaphore },
};

static void *measure(void *argument)
{
	struct way *way = argument;
	struct timespec start = from_now(CLOCK_MONOTONIC);

	way->wait();

	struct timespec end = from_now(CLOCK_MONOTONIC);

	way->seconds = (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
	return NULL;
}

int main(void)
{
	const size_t count = sizeof ways / sizeof *ways;

	for (size_t i = 0; i < count; i++) {
		if (pthread_create(&ways[i].thread, NULL, measure, &ways[i]))
			return 1;
	}
	for (size_t i = 0; i < count; i++) {
		pthread_join(ways[i].thread, NULL);
		printf("%s %f\n", ways[i].name, ways[i].seconds);
	}
	return 0;
}
