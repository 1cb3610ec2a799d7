#include "engine/scans.h"

#define SLICE_HINTS 256

static void run_slice(Job *job, Store *store)
{
    Scan *scan = (Scan *)job;
    /* With no address and an item of -1, a key lies just before all hints of its order. */
    HintKey until =
        scan->order == 0 || scan->order == INT64_MAX ? HINT_KEY_LAST : (HintKey){.order = scan->order + 1, .item = -1};
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
    bool goes_on =
        store->ops->scan(store, &(HintScan){scan->group, scan->after, until, SLICE_HINTS}, keys, &job->error);
    for (guint i = 0; goes_on && i < keys->len; i++) {
        scan->after = g_array_index(keys, HintKey, i);
        goes_on = scan->visit(scan, store, &scan->after, &job->error);
    }
    scan->has_ended = !goes_on || keys->len < SLICE_HINTS;
}

static void finish_slice(Job *job)
{
    Scan *scan = (Scan *)job;
    if (!scan->has_ended) {
        engine_run(scan->engine, job);
        return;
    }
    g_clear_pointer(&scan->group, text_unref);
    scan->done(scan);
}

void scan_begin(Scan *scan)
{
    scan->job = (Job){.run = run_slice, .done = finish_slice};
    scan->after = scan->order == 0 ? HINT_KEY_FIRST : (HintKey){.order = scan->order, .item = -1};
    engine_run(scan->engine, &scan->job);
}
