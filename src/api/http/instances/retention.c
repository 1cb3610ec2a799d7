/* Retention rules, and erasing one instance. */
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "engine/models/catalogs.h"
#include "engine/retention/erasing.h"
#include "engine/retention/settings.h"
#include "engine/retention/sweeper.h"

typedef struct {
    Job job;
    Exchange *exchange;
    Text *settings;
} RulesRead;

static void put_rule(void *out, const char *workflow, const Text *version, Rule rule)
{
    put_object(out, NULL);
    put_string(out, "workflow", workflow);
    put_real(out, "keep", rule.keep == KEEP_FOREVER ? NAN : (double)rule.keep);
    put_flag(out, "archive", rule.archives);
    put_string(out, "source", rule.source == RULE_OF_MODEL ? "model" : "setting");
    put_text(out, "version", version);
    end_object(out);
}

static void read_rules(Job *job, Store *store)
{
    RulesRead *read = (RulesRead *)job;
    query_note(store, read->exchange->space, RETENTION_TOPIC, NULL, &read->settings, &job->error);
}

static void send_rules(Job *job)
{
    g_autofree RulesRead *read = (RulesRead *)job;
    Exchange *exchange = read->exchange;
    Engine *engine = exchange->engine;
    g_autoptr(Text) settings = read->settings;
    g_autoptr(GError) error = job->error;
    g_autoptr(Retention) policy =
        error != NULL ? NULL : retention_new(settings, engine_catalog(engine, exchange->space), &error);
    if (policy == NULL) {
        respond_error(exchange, error, NULL);
        return;
    }
    GString *out = g_string_new(NULL);
    begin_list(out);
    retention_list(policy, put_rule, out);
    end_items(out, NULL);
    const char *problem = engine_sweeping_problem(engine, exchange->space);
    if (problem != NULL && !caller_sees(exchange->caller, NULL))
        problem = "some instances could not be archived or removed. The server's log has the cause";
    put_string(out, "problem", engine_is_sweeping(engine) ? problem : "this node was started with --keep-all");
    end_object(out);
    respond_json(exchange, MHD_HTTP_OK, out);
}

void get_retention(Exchange *exchange)
{
    RulesRead read = {{.run = read_rules, .done = send_rules}, exchange, NULL};
    if (engine_check_catalogs(exchange->engine, &exchange->error))
        engine_run(exchange->engine, g_memdup2(&read, sizeof read));
}

static void answer_change(void *exchange, int64_t due, const GError *error)
{
    if (error != NULL) {
        respond_error(exchange, error, NULL);
        return;
    }
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_int(out, "due", due);
    end_object(out);
    respond_json(exchange, MHD_HTTP_OK, out);
}

/* Takes the change's workflow. */
static void change_rule(Exchange *exchange, const RuleChange *change)
{
    if (exchange->error == NULL && engine_check_catalogs(exchange->engine, &exchange->error))
        engine_change_rule(exchange->engine, exchange->space, change, answer_change, exchange);
    text_unref(change->workflow);
}

void put_retention(Exchange *exchange)
{
    const Body *body = &exchange->body;
    g_autoptr(Text) keep = body_value(body, "keep");
    if (keep == NULL && exchange->error == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "\"keep\" is required: milliseconds, or null for ever");
    RuleChange change = {.workflow = body_text(body, "workflow", input_name)};
    change.rule.keep = body_integer(body, "keep", 0, KEEP_MAX, KEEP_FOREVER);
    change.rule.archives = body_flag(body, "archive");
    change.is_dry_run = body_flag(body, "dryRun");
    if (exchange->error == NULL && change.rule.archives && engine_lacks_archive(exchange->engine))
        fail(&exchange->error, PAWL_ERROR_INVALID, "to archive, start each node with `pawl serve --archive DIR`");
    change_rule(exchange, &change);
}

void delete_retention(Exchange *exchange)
{
    RuleChange change = {.workflow = query_text(exchange, "workflow", input_name), .clears = true};
    change.is_dry_run = query_flag(exchange, "dryRun");
    change_rule(exchange, &change);
}

void delete_instance(Exchange *exchange)
{
    InstanceId id;
    if (!input_id(exchange->id, strlen(exchange->id), &id, &exchange->error))
        return;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof id);
    g_array_append_val(ids, id);
    engine_erase(exchange->engine, exchange->space, &(ErasingPlan){.ids = ids}, respond_done, exchange);
}
