#include "api/http/search/hit_rows.h"

#include "base/error.h"
#include "core/hints.h"
#include "engine/peers/view.h"

#define SLICE_HITS 128

typedef struct {
    HitRows *rows;
    const Record *run;
} Visit;

static void prefetch(Store *store, const Hit *hits, guint count)
{
    g_autoptr(Text) group = text_from(GROUP_WORKFLOW_RUNS);
    g_autoptr(GArray) hints = g_array_sized_new(FALSE, FALSE, sizeof(Hint), count);
    for (guint i = 0; i < count; i++)
        g_array_append_vals(hints, &(Hint){group, {.address = hits[i].id.address, .item = hits[i].id.ordinal}}, 1);
    query_prefetch(store, hints, 0, count);
}

static bool visit_if_matching(void *context, Document *document)
{
    const Visit *visit = context;
    HitRows *rows = visit->rows;
    if (document_matches(document, rows->search->filter))
        rows->has_stopped = !rows->visit(rows, visit->run, document);
    return true;
}

static bool fill_values(Store *store, const Record *run, GError **error)
{
    const Address *address = &run->write.address;
    return query_fill_if_stub(store, address, run->run.input, error) &&
           query_fill_if_stub(store, address, run->run.result, error) &&
           query_fill_if_stub(store, address, run->run.attributes, error);
}

static bool read_row(HitRows *rows, Store *store, const InstanceId *id, GError **error)
{
    g_autoptr(Record) run = query_run(store, rows->search->space, id, error);
    return run != NULL && (!rows->with_values || fill_values(store, run, error)) &&
           visit_record_document(run, store, visit_if_matching, &(Visit){rows, run}, error);
}

static void read_slice(Job *job, Store *store)
{
    HitRows *rows = (HitRows *)job;
    const GArray *hits = rows->search->hits;
    guint end = MIN(rows->next + SLICE_HITS, array_size(hits));
    if (rows->next < end && store_is_view(store))
        prefetch(store, &g_array_index(hits, Hit, rows->next), end - rows->next);
    while (rows->next < end && !rows->has_stopped && job->error == NULL) {
        const InstanceId *id = &g_array_index(hits, Hit, rows->next++).id;
        unsigned partition = address_partition(&id->address);
        if (partitions_have(&rows->search->gaps, partition) || read_row(rows, store, id, &job->error))
            continue;
        bool is_gap = store_is_view(store) && job->error->code == PAWL_ERROR_STORAGE;
        if (is_gap)
            partitions_add(&rows->search->gaps, partition);
        if (is_gap || job->error->code == PAWL_ERROR_NOT_FOUND || job->error->code == PAWL_ERROR_DAMAGED)
            g_clear_error(&job->error);
    }
}

static void finish_slice(Job *job)
{
    HitRows *rows = (HitRows *)job;
    rows->search->error = g_steal_pointer(&job->error);
    if (rows->search->error == NULL && !rows->has_stopped && hit_rows_are_left(rows))
        engine_run(rows->engine, job);
    else
        rows->done(rows);
}

void hit_rows_read(HitRows *rows)
{
    rows->job = (Job){.run = read_slice, .done = finish_slice};
    rows->has_stopped = false;
    if (rows->search->error == NULL && hit_rows_are_left(rows))
        engine_run(rows->engine, &rows->job);
    else
        rows->done(rows);
}
