/* /metrics. Each node reports its own work and its own partitions, so a cluster's figure is the sum over its nodes. */
#include "api/http/monitoring/exposition.h"
#include "api/http/monitoring/gauges.h"
#include "api/http/routes.h"
#include "base/log.h"
#include "engine/peers/view.h"
#include "store/sqlite/sqlite.h"
#include "tls/identity.h"

/* After that it answers with what it has in memory, which matters most when the store is in trouble. */
#define STORE_WAIT_SECONDS 2
#define SCRAPE_BYTES (4 * KIB)

typedef struct {
    Job job;
    Exchange *exchange; /* NULL once it has been answered. */
    Caller *caller;
    int64_t now;
    PartitionSet served;
    GString *stored;
    Load *load;
    Share share; /* It outlasts the exchange while the store is stalled. */
} Scrape;

static void put_engine_metrics(GString *out, const EngineStatus *status, const Meters *meters)
{
    put_metric(out, "commits_total", "counter", "Batches synced to the store.", (double)status->commits);
    put_metric(out, "failed_commits_total", "counter", "Batches that the store failed.",
               (double)status->failed_commits);
    put_metric(out, "record_writes_total", "counter", "Changes of records in those batches.", (double)status->writes);
    put_metric(out, "sqlite_rows_written_total", "counter", "Rows inserted, updated or deleted in SQLite.",
               (double)sqlite_rows_written());
    put_metric_head(out, "commit_seconds", "histogram", "How long a batch took to commit.");
    put_histogram(out, "commit_seconds", NULL, &meters->commits);
    put_metric(out, "cached_records", "gauge", "Records in memory.", (double)status->cached_records);
    put_metric(out, "cached_bytes", "gauge", "Estimated size of the idle records in memory.",
               (double)status->cached_bytes);
    put_metric_head(out, "timer_lateness_seconds", "histogram", "How long after its time a timer fired.");
    put_histogram(out, "timer_lateness_seconds", NULL, &meters->lateness);
    put_metric_head(out, "task_reports_total", "counter", "Attempts of tasks that workers have reported.");
    put_sample(out, "task_reports_total", LABELS("outcome", "completed"), (double)meters->tasks_completed);
    put_sample(out, "task_reports_total", LABELS("outcome", "failed"), (double)meters->tasks_failed);
    put_metric(out, "events_total", "counter", "Events sent to instances.", (double)meters->events);
    put_metric(out, "log_dropped_lines_total", "counter", "Lines that the log's reader had no room for.",
               (double)log_dropped_lines());
}

#define LABELS_OF(row)                                                                                                 \
    LABELS("namespace", (row)->space == NULL ? LABEL_OF_OTHERS : (row)->space->data, "workflow",                       \
           (row)->space == NULL ? LABEL_OF_OTHERS : text_string((row)->workflow))

static void put_retention_metrics(GString *out, const EngineStatus *status)
{
    put_metric(out, "retention_removed_total", "counter", "Instances that a rule has removed.",
               (double)status->removed_runs);
    put_metric(out, "retention_archived_total", "counter", "Those that were archived first.",
               (double)status->archived_runs);
    put_metric(out, "retention_erased_total", "counter", "Instances erased on request.", (double)status->erased_runs);
    put_metric(out, "retention_events_total", "counter", "Undeliverable events that a rule has removed.",
               (double)status->removed_events);
    put_metric(out, "retention_failures_total", "counter", "Sweeps that have had to leave what was due.",
               (double)status->failed_sweeps);
}

static void put_workflow_metrics(GString *out, const GPtrArray *rows)
{
    static const struct {
        const char *name;
        const char *help;
        size_t offset;
    } COUNTERS[] = {
        {"instances_started_total", "Instances started.", offsetof(WorkflowMeter, started)},
        {"instances_completed_total", "Instances completed.", offsetof(WorkflowMeter, completed)},
        {"instances_failed_total", "Instances that ended with a business error.", offsetof(WorkflowMeter, failed)},
        {"instances_killed_total", "Instances killed.", offsetof(WorkflowMeter, killed)},
        {"instances_cancelled_total", "Instances that ended by a cancellation.", offsetof(WorkflowMeter, cancelled)},
        {"incidents_raised_total", "Incidents raised.", offsetof(WorkflowMeter, incidents)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTERS); i++) {
        put_metric_head(out, COUNTERS[i].name, "counter", COUNTERS[i].help);
        for (guint j = 0; j < rows->len; j++) {
            const WorkflowMeter *row = rows->pdata[j];
            put_sample(out, COUNTERS[i].name, LABELS_OF(row),
                       (double)G_STRUCT_MEMBER(int64_t, row, COUNTERS[i].offset));
        }
    }
    put_metric_head(out, "instance_duration_seconds", "histogram", "From start to completion.");
    for (guint i = 0; i < rows->len; i++) {
        const WorkflowMeter *row = rows->pdata[i];
        put_histogram(out, "instance_duration_seconds", LABELS_OF(row), &row->durations);
    }
}

static void put_certificate_metrics(GString *out, const Exchange *exchange)
{
    const char *const uses[] = {"clients", "peers"};
    const Identity *identities[] = {http_identity(exchange->http), cluster_identity(exchange->cluster)};
    if (identities[0] == NULL && identities[1] == NULL)
        return;
    put_metric_head(out, "certificate_expiry_timestamp_seconds", "gauge", "When the certificate in use expires.");
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
        if (identities[i] != NULL)
            put_sample(out, "certificate_expiry_timestamp_seconds", LABELS("use", uses[i]),
                       (double)identity_credentials(identities[i])->expires_at / SECOND);
    }
    put_metric_head(out, "certificate_refused", "gauge",
                    "Whether the certificate's files have changed and cannot be used.");
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
        if (identities[i] != NULL)
            put_sample(out, "certificate_refused", LABELS("use", uses[i]), identity_is_stale(identities[i]));
    }
}

static void put_load_metrics(GString *out, const Load *load)
{
    put_metric_head(out, "overload_refusals_total", "counter", "Requests refused because a pool was full.");
    for (Pool pool = 0; pool < POOLS; pool++)
        put_sample(out, "overload_refusals_total", LABELS("pool", POOL_NAMES[pool]), (double)load->refusals[pool]);
    put_metric_head(out, "pool_bytes", "gauge", "What requests hold in memory.");
    for (Pool pool = 0; pool < POOLS; pool++)
        put_sample(out, "pool_bytes", LABELS("pool", POOL_NAMES[pool]), (double)load->held[pool]);
}

/* The row that all namespaces share has none, and so is only for a token that is for all. */
static GPtrArray *find_rows(const Meters *meters, const Caller *caller)
{
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < meters->workflows->len; i++) {
        WorkflowMeter *row = meters->workflows->pdata[i];
        if (caller_sees(caller, row->space))
            g_ptr_array_add(rows, row);
    }
    return rows;
}

static void answer(Scrape *scrape, bool has_stored)
{
    Exchange *exchange = g_steal_pointer(&scrape->exchange);
    EngineStatus status = engine_status(exchange->engine);
    const Meters *meters = engine_meters(exchange->engine);
    g_autoptr(GString) out = g_string_new(NULL);
    if (caller_sees(scrape->caller, NULL)) {
        put_engine_metrics(out, &status, meters);
        put_retention_metrics(out, &status);
        put_load_metrics(out, exchange->load);
        put_cluster_metrics(out, exchange);
        put_search_index_metrics(out, exchange);
        put_certificate_metrics(out, exchange);
    }
    g_autoptr(GPtrArray) rows = find_rows(meters, scrape->caller);
    put_workflow_metrics(out, rows);
    put_metric(out, "store_readable", "gauge", "Whether the figures that come from the store could be read.",
               has_stored);
    if (has_stored)
        g_string_append(out, scrape->stored->str);
    respond_bytes(exchange, "text/plain; version=0.0.4; charset=utf-8", out->str, out->len, MHD_RESPMEM_MUST_COPY);
}

static void read_store(Job *job, Store *store)
{
    Scrape *scrape = (Scrape *)job;
    if (store_is_view(store))
        store->focus = scrape->served;
    put_stored_metrics(scrape->stored, store, scrape->caller, scrape->now, &job->error);
}

static void finish_reading(Job *job)
{
    Scrape *scrape = (Scrape *)job;
    load_hold(scrape->load, &scrape->share, 0);
    if (scrape->exchange != NULL)
        answer(scrape, job->error == NULL);
    g_clear_error(&job->error);
    g_string_free(scrape->stored, TRUE);
    caller_unref(scrape->caller);
    g_free(scrape);
}

static void stop_waiting(void *scrape)
{
    answer(scrape, false);
}

void get_metrics(Exchange *exchange)
{
    Scrape *scrape = g_new(Scrape, 1);
    *scrape = (Scrape){
        .job = {.run = read_store, .done = finish_reading},
        .exchange = exchange,
        .caller = caller_ref(exchange->caller),
        .now = engine_now(exchange->engine),
        .served = engine_status(exchange->engine).served,
        .stored = g_string_new(NULL),
        .load = exchange->load,
        .share.pool = POOL_REQUESTS,
    };
    if (!load_has_room(exchange->load, scrape->share, URGENCY_ORDINARY)) {
        answer(scrape, false);
        finish_reading(&scrape->job);
        return;
    }
    load_hold(scrape->load, &scrape->share, SCRAPE_BYTES);
    exchange_wait(exchange, STORE_WAIT_SECONDS, stop_waiting, scrape);
    engine_run(exchange->engine, &scrape->job);
}
