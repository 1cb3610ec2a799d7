/* For LD_PRELOAD. The time of day stands still, each reading of another clock moves that by a microsecond, and no wait
 * for a condition times out. So the server does the same work however slowly it runs. */
#include <glib.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>

#define FIRST_SECOND 1900000000

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static atomic_llong readings;
    long long microseconds = clock == CLOCK_REALTIME ? 0 : readings++;
    *time = (struct timespec){FIRST_SECOND + microseconds / G_USEC_PER_SEC, microseconds % G_USEC_PER_SEC * 1000};
    return 0;
}

int gettimeofday(struct timeval *restrict time, G_GNUC_UNUSED void *restrict zone)
{
    *time = (struct timeval){.tv_sec = FIRST_SECOND};
    return 0;
}

gboolean g_cond_wait_until(GCond *condition, GMutex *mutex, G_GNUC_UNUSED gint64 end)
{
    g_cond_wait(condition, mutex);
    return TRUE;
}

/* The loop stays awake for an answer by looking again and again, as often as the client's speed makes it. */
int poll(struct pollfd *files, nfds_t count, int timeout)
{
    struct timespec limit = {timeout / 1000, timeout % 1000 * 1000000L};
    return timeout == 0 ? 1 : ppoll(files, count, timeout < 0 ? NULL : &limit, NULL);
}
