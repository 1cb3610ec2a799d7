#include "engine/scans.h"

#include "engine/peers/view.h"
#include "engine/queries.h"

#define SLICE_HINTS 256

static void follow_leads(Scan *scan, Store *store)
{
    const GArray *leads = scan->seek.leads;
    guint end = MIN(leads->len, scan->next_lead + SLICE_HINTS);
    bool goes_on = true;
    value_seek_pin(&scan->seek, store, scan->next_lead, SLICE_HINTS);
    while (goes_on && scan->next_lead < end)
        goes_on = scan->visit_lead(scan, store, &g_array_index(leads, Address, scan->next_lead++), &scan->job.error);
    scan->has_ended = !goes_on || end == leads->len;
}

static void follow_hints(Scan *scan, Store *store)
{
    Job *job = &scan->job;
    /* With no address and an item of -1, a key lies just before all hints of its order. */
    HintKey until =
        scan->order == 0 || scan->order == INT64_MAX ? HINT_KEY_LAST : (HintKey){.order = scan->order + 1, .item = -1};
    if (scan->only_near != NULL && store_is_view(store)) {
        store->focus = partitions_of(scan->only_near);
        scan->was_narrowed = true;
    }
    g_autoptr(GArray) hints = hint_array_new();
    bool goes_on =
        query_group_hints(store, &(HintScan){scan->group, scan->after, until, SLICE_HINTS}, hints, &job->error);
    if (goes_on && scan->reads_records)
        query_prefetch(store, hints, 0, hints->len);
    for (guint i = 0; goes_on && i < hints->len; i++) {
        scan->after = g_array_index(hints, Hint, i).key;
        goes_on = scan->visit(scan, store, &scan->after, &job->error);
    }
    scan->passed += hints->len;
    scan->has_ended = !goes_on || hints->len < SLICE_HINTS;
}

static void run_slice(Job *job, Store *store)
{
    Scan *scan = (Scan *)job;
    if (!value_seek_go_on(&scan->seek, store, scan->passed, &job->error))
        scan->has_ended = true;
    else if (scan->seek.leads != NULL)
        follow_leads(scan, store);
    else
        follow_hints(scan, store);
}

static void finish_slice(Job *job)
{
    Scan *scan = (Scan *)job;
    if (!scan->has_ended) {
        engine_run(scan->engine, job);
        return;
    }
    g_clear_pointer(&scan->group, text_unref);
    value_seek_clear(&scan->seek);
    scan->done(scan);
}

void scan_begin(Scan *scan)
{
    scan->job = (Job){.run = run_slice, .done = finish_slice, .takes_gaps = scan->takes_gaps};
    scan->after = scan->order == 0 ? HINT_KEY_FIRST : (HintKey){.order = scan->order, .item = -1};
    engine_run(scan->engine, &scan->job);
}
