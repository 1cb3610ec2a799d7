/* Runs the store's blocking calls off the event loop, one job after another. Jobs end in the order they were posted,
 * so a scan and the commits around it are seen in the order that the store saw them. */
#pragma once

#include "store/store.h"

typedef struct Job Job;
struct Job {
    /* On the store's thread. It may touch only the store and the job, and reports failure in `error`. */
    void (*run)(Job *job, Store *store);
    /* On the engine's thread. It must free `error`. */
    void (*done)(Job *job);
    GError *error;
    /* For engine_run. With `takes_gaps`, scans and counts leave out the partitions that cannot be reached, and add them
     * to `gaps`. Otherwise they fail. */
    bool takes_gaps;
    PartitionSet gaps;
    PartitionSet focus;
    GList link;
};

typedef struct StoreThread StoreThread;

/* With no `wake` there is no thread, and store_thread_collect runs the jobs. */
StoreThread *store_thread_new(Store *store, void (*wake)(void *context), void *context);
/* Closes the store. No job may be left. */
void store_thread_free(StoreThread *thread);

/* The store has that focus while the job runs. */
void store_thread_post(StoreThread *thread, Job *job, PartitionSet focus);
/* Lets the thread begin what has been posted. */
void store_thread_kick(StoreThread *thread);
/* In place of that, if the thread is idle: keeps the store for store_thread_run_kept. Returns whether it has. */
bool store_thread_keep(StoreThread *thread);
/* Runs the jobs that were posted before store_thread_keep, on this thread. Meanwhile another may take the engine's
 * turns. */
void store_thread_run_kept(StoreThread *thread);
/* Calls `done` of the jobs that have run. Returns whether there were any. */
bool store_thread_collect(StoreThread *thread);
size_t store_thread_unfinished(const StoreThread *thread);
/* For the job that is running: whether another one waits for it. */
bool store_thread_is_wanted(StoreThread *thread);

/* Whether the latest attempt to write failed. */
bool store_thread_is_failing(const StoreThread *thread);
void store_thread_note_write(StoreThread *thread, const GError *error);
