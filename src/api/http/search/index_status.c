/* How the search index stands, and rebuilding it. */
#include "api/http/monitoring/exposition.h"
#include "api/http/routes.h"
#include "api/http/writer.h"
#include "core/hints.h"
#include "engine/queries.h"
#include "search/opensearch/index.h"

typedef struct {
    Job job;
    Exchange *exchange;
    unsigned status;
    int64_t instances;
} Counting;

static void answer(Exchange *exchange, unsigned http_status, int64_t instances)
{
    static const char *const STATES_OF_INDEX[] = {
        [INDEX_CURRENT] = "current", [INDEX_BEHIND] = "behind", [INDEX_DOWN] = "down"};
    IndexStatus status = search_index_status(searcher_index(exchange->searcher, NULL));
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_string(out, "url", status.url);
    put_string(out, "index", status.name);
    put_string(out, "state", STATES_OF_INDEX[status.state]);
    put_int(out, "lag", status.lag);
    put_string(out, "error", status.problem);
    if (status.next == NULL) {
        put_string(out, "rebuild", NULL);
    } else {
        put_object(out, "rebuild");
        put_string(out, "index", status.next);
        put_int(out, "done", status.next_count);
        put_int(out, "total", MAX(instances, status.next_count));
        end_object(out);
    }
    end_object(out);
    respond_json(exchange, http_status, out);
}

static void count_instances(Job *job, Store *store)
{
    g_autoptr(GArray) groups = query_letters(store, GROUP_WORKFLOW_RUNS GROUP_TASK_RUNS, NULL, NULL);
    ((Counting *)job)->instances = groups == NULL ? 0 : groups_total(groups);
}

static void finish_counting(Job *job)
{
    g_autofree Counting *counting = (Counting *)job;
    g_clear_error(&job->error);
    answer(counting->exchange, counting->status, counting->instances);
}

static void report(Exchange *exchange, unsigned status)
{
    Counting counting = {{.run = count_instances, .done = finish_counting, .takes_gaps = true}, exchange, status, 0};
    if (search_index_status(searcher_index(exchange->searcher, NULL)).next == NULL)
        answer(exchange, status, 0);
    else
        engine_run(exchange->engine, g_memdup2(&counting, sizeof counting));
}

void get_search_index(Exchange *exchange)
{
    if (searcher_index(exchange->searcher, NULL) == NULL)
        respond_json(exchange, MHD_HTTP_OK, g_string_new("{\"url\":null}"));
    else
        report(exchange, MHD_HTTP_OK);
}

static void answer_rebuild(void *exchange, const GError *error)
{
    if (error != NULL)
        respond_error(exchange, error, NULL);
    else
        report(exchange, MHD_HTTP_ACCEPTED);
}

void post_search_rebuild(Exchange *exchange)
{
    SearchIndex *index = searcher_index(exchange->searcher, &exchange->error);
    if (index != NULL)
        search_index_rebuild(index, answer_rebuild, exchange, &exchange->error);
}

void put_search_index_metrics(GString *out, const Exchange *exchange)
{
    SearchIndex *index = searcher_index(exchange->searcher, NULL);
    if (index == NULL)
        return;
    IndexStatus status = search_index_status(index);
    put_metric(out, "search_up", "gauge", "Whether the search index answers this node.", status.state != INDEX_DOWN);
    put_metric(out, "search_lag_seconds", "gauge", "Time since the search index was last known to have every change.",
               (double)status.lag / 1000);
    put_metric(out, "search_sent_total", "counter", "Changes of documents that the search index has taken.",
               (double)status.sent);
    put_metric(out, "search_refused_total", "counter", "Changes of documents that it has put off or refused.",
               (double)status.refused);
    put_metric(out, "search_fallbacks_total", "counter", "Searches that it has failed, and the store has answered.",
               (double)status.fallbacks);
}
