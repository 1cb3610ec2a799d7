/* The processes of a local cluster or of `pawl dev`. They have process groups of their own, so Ctrl-C reaches only this
 * one, which stops them in order. They also end if this one is killed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    bool is_other; /* than this process's own */
    uid_t user;
    gid_t group;
} Account;

typedef struct {
    char *name;
    char **argv;
    char *log;          /* The file that its output is added to. With NULL, it prints where this process does. */
    const char *folder; /* Where it runs. NULL is the root. */
    char **environment; /* NULL is this process's. */
    Account account;
    int stop_signal;
    GTimeSpan patience; /* From that signal until it is killed. 0 is half a minute. */

    GPid pid; /* 0 unless it runs. */
    bool has_failed;
    int64_t ended_at;
    size_t log_start; /* Where the output of its latest run begins. */
} Child;

void child_free(void *child);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Child, child_free)
bool child_start(Child *child, GError **error);
/* Whether it has ended since the last call. */
bool child_reap(Child *child);
char *child_output(const Child *child);
/* Fails with the end of its output. */
bool child_failure(const Child *child, GError **error);

/* The URL of a `pawl serve` with a log, once it listens. */
char *child_await_url(Child *server, GError **error);

void child_stop(Child *child);
/* Stops an array of Child, all at once, and waits for them. */
void children_stop(const GPtrArray *children);

/* From now on, the signals that ask this process to stop are left to wait_a_moment. */
void hold_stop_signals(void);
/* Fails if it was asked to stop. */
bool wait_a_moment(GError **error);
/* Whether wait_a_moment has ever failed. */
bool was_asked_to_stop(void);

/* The path of this program. */
char *own_program(void);
