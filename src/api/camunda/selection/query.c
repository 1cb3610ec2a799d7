#include "api/camunda/selection/query.h"

#include "core/removal.h"
#include "engine/peers/view.h"
#include "engine/queries.h"

#define SLICE_MICROSECONDS 2000
/* A view holds up no commit, and what it has fetched ahead ends with the slice. */
#define VIEW_SLICE_MICROSECONDS 250000

static void query_free(Query *query)
{
    if (query->free_data != NULL)
        query->free_data(query->data);
    page_clear(&query->page);
    plan_clear(&query->plan);
    selection_clear(&query->selection);
    g_hash_table_unref(query->memo);
    g_clear_error(&query->job.error);
    g_free(query);
}

static void take_row(Sink *sink, const Row *row)
{
    Query *query = (Query *)((char *)sink - offsetof(Query, sink));
    if (query->job.error != NULL || page_is_full(&query->page) ||
        !condition_accepts(query->selection.filter, row, query->memo))
        return;
    if (query->take != NULL)
        query->take(query, row);
    else
        page_add(&query->page, row);
}

static void list_source(Query *query, Lister list, const Row *source)
{
    list(source, &query->sink);
    g_hash_table_remove_all(query->memo);
}

static bool add_entry(HistoryWalk *walk, const Entry *entry)
{
    /* A run that no model decides has no such history, however long its own is. */
    if (walk->run->run.definition != NULL)
        history_add(walk->context, entry);
    return walk->run->run.definition != NULL;
}

static void read_history(Query *query, Row *source)
{
    g_autoptr(History) history = history_new(source->catalog);
    g_autoptr(GError) error = NULL;
    HistoryWalk walk = {.visit = add_entry, .context = history, .is_brief = true};
    if (query_history(source->store, query->source.space, &source->run, &walk, &error)) {
        history_finish(history);
        source->history = history;
        list_source(query, query->selection.kind->list_history, source);
    } else if (error->code != PAWL_ERROR_NOT_FOUND) {
        g_propagate_error(source->error, g_steal_pointer(&error));
    }
}

static void read_run(Query *query, InstanceId run)
{
    const Kind *kind = query->selection.kind;
    Row source = query->source;
    g_autoptr(Record) record = run.ordinal != 0 ? NULL : query_record(source.store, &run.address, false, source.error);
    if (run.ordinal == 0 &&
        (record == NULL || !text_equal(record->space, query->source.space) || !record_has_latest_run(record)))
        return;
    source.run = record != NULL ? record_id(record) : run;
    if (kind->list_history != NULL) {
        read_history(query, &source);
    } else {
        source.record = record;
        list_source(query, kind->list_record, &source);
    }
}

/* Returns whether the runs are still to be read. */
static bool begin(Query *query)
{
    const Kind *kind = query->selection.kind;
    query->has_begun = true;
    if (kind->list_catalog != NULL)
        list_source(query, kind->list_catalog, &query->source);
    int64_t counted = query->page.put == NULL && query->take == NULL ? plan_count(&query->plan) : -1;
    query->page.count += MAX(counted, 0);
    return counted < 0;
}

static bool advance(Query *query)
{
    if (!query->has_begun)
        return begin(query);
    Lead lead;
    if (page_is_full(&query->page) || !plan_next(&query->plan, &lead) ||
        (lead.has_time && page_ends_before(&query->page, lead.time)))
        return false;
    if (lead.has_run) {
        read_run(query, lead.run);
        query_pass_over_unreadable(&query->job.error);
    }
    return true;
}

static void run_slice(Job *job, Store *store)
{
    Query *query = (Query *)job;
    query->source.store = store;
    int64_t end = g_get_monotonic_time() + (store_is_view(store) ? VIEW_SLICE_MICROSECONDS : SLICE_MICROSECONDS);
    query->plan.has_prefetched = false;
    do
        query->is_finished = !advance(query);
    while (!query->is_finished && job->error == NULL && g_get_monotonic_time() < end);
    if (query->is_finished)
        page_finish(&query->page);
}

static void abandon(void *query)
{
    ((Query *)query)->is_abandoned = true;
}

static void end_slice(Job *job)
{
    Query *query = (Query *)job;
    Exchange *exchange = query->rest->exchange;
    if (job->error == NULL && query->is_abandoned && !query->is_finished)
        fail(&job->error, PAWL_ERROR_BUSY, "the query was cut short: the server is stopping, or it took an hour");
    bool has_failed = job->error != NULL || !http_reserve(exchange, page_size(&query->page), &job->error);
    /* Its owner may go on without answering, and the wait must not outlive the query. */
    if (has_failed || query->is_finished)
        exchange_cancel_wait(exchange);
    if (has_failed) {
        if (query->refuse != NULL)
            query->refuse(query, job->error);
        else
            rest_refuse(query->rest, 0, NULL, job->error);
    } else if (query->is_finished) {
        exchange->missing = job->gaps;
        query->answer(query);
    } else {
        if (!query->is_watched)
            exchange_wait(exchange, WAIT_SECONDS_MAX, abandon, query);
        query->is_watched = true;
        engine_run(exchange->engine, job);
        return;
    }
    query_free(query);
}

Query *query_new(Rest *rest, const Kind *kind, RowWriter put, void (*answer)(Query *query))
{
    Query *query = g_new(Query, 1);
    *query = (Query){
        .job = {.run = run_slice, .done = end_slice, .takes_gaps = true},
        .rest = rest,
        .page = {.selection = &query->selection, .put = put, .out = g_string_new(NULL)},
        .answer = answer,
        .sink = {take_row},
        .source = {.catalog = rest->catalog,
                   .space = rest->exchange->space,
                   .now = engine_now(rest->exchange->engine),
                   .error = &query->job.error},
        .memo = memo_new(),
    };
    selection_init(&query->selection, kind);
    plan_init(&query->plan, &query->selection, &query->source);
    return query;
}

void query_start(Query *query)
{
    query->source.options = query->selection.filter->options;
    if (*query->rest->error != NULL)
        query_free(query);
    else
        engine_run(query->rest->exchange->engine, &query->job);
}
