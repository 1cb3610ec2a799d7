#include "api/http/routes.h"

#include "api/http/commands.h"
#include "api/http/dashboard.h"
#include "api/schedules/schedules.h"
#include "api/tokens/tokens.h"

#define PAGING "limit cursor"
#define FILTER "workflow version state key kind q"

/* In place of `fields`, for a body that the handler reads itself. */
static const char UNPARSED[] = "";

struct PathRoute {
    const char *method;
    const char *path; /* A * stands for one segment, and ** for all the rest. */
    void (*handle)(Exchange *exchange);
    const char *parameters;
    const char *fields;
    Need need;
};

#define POLICY_ROUTES(type)                                                                                            \
    {"GET", "/v1/policies/" type "/**", get_policy, NULL, NULL, NEED_VIEWER},                                          \
        {"PATCH", "/v1/policies/" type "/**", patch_policy, NULL, UNPARSED, NEED_OPERATOR},                            \
        {"PUT", "/v1/policies/" type "/**", put_policy_override, NULL, UNPARSED, NEED_OPERATOR},                       \
    {                                                                                                                  \
        "DELETE", "/v1/policies/" type "/**", delete_policy, "members declared", NULL, NEED_OPERATOR                   \
    }

static const PathRoute ROUTES[] = {
    {"POST", "/v1/instances", post_instance, "wait", "workflow key " START_FIELDS, NEED_CLIENT},
    {"GET", "/v1/instances", get_instances, PAGING " " FILTER " sort count source", NULL, NEED_VIEWER},
    {"GET", "/v1/instances/*", get_instance, "wait", NULL, NEED_VIEWER},
    {"DELETE", "/v1/instances/*", delete_instance, NULL, NULL, NEED_ADMIN},
    {"GET", "/v1/instances/*/history", get_history, PAGING " brief tokens", NULL, NEED_VIEWER},
    {"GET", "/v1/instances/*/replay", get_saved_history, "namespace", NULL, NEED_VIEWER},
    {"POST", "/v1/instances/*/pause", post_pause, "latest", NULL, NEED_CLIENT},
    {"POST", "/v1/instances/*/resume", post_resume, "latest", NULL, NEED_CLIENT},
    {"POST", "/v1/instances/*/begin", post_begin, "latest", NULL, NEED_CLIENT},
    {"POST", "/v1/instances/*/kill", post_kill, "latest", NULL, NEED_CLIENT},
    {"POST", "/v1/instances/*/cancel", post_cancel, "latest wait", "reason", NEED_CLIENT},
    {"POST", "/v1/instances/*/retry", post_instance_retry, NULL, "step input", NEED_OPERATOR},
    {"POST", "/v1/instances/*/skip", post_skip, NULL, "step result", NEED_OPERATOR},
    {"POST", "/v1/instances/*/deadline", post_deadline, NULL, "step until", NEED_OPERATOR},
    {"POST", "/v1/instances/*/restart", post_restart, NULL, "step version dryRun", NEED_OPERATOR},
    {"POST", "/v1/instances/*/query", post_query, NULL, "name input timeout", NEED_CLIENT},
    {"POST", "/v1/instances/*/update", post_update, "wait", "name input timeout", NEED_CLIENT},
    {"GET", "/v1/instances/*/update", get_update, "id wait", NULL, NEED_VIEWER},
    {"POST", "/v1/query", post_query, NULL, "workflow key name input timeout", NEED_CLIENT},
    {"POST", "/v1/update", post_update, "wait", "workflow key name input timeout", NEED_CLIENT},
    {"GET", "/v1/update", get_update, "workflow key id wait", NULL, NEED_VIEWER},
    {"GET", "/v1/search/counts", get_counts, FILTER " by limit histogram interval source", NULL, NEED_VIEWER},
    {"GET", "/v1/search/fields", get_fields, "workflow kind", NULL, NEED_VIEWER},
    {"GET", "/v1/search/export", get_export, FILTER " format fields namespace", NULL, NEED_VIEWER},
    {"POST", "/v1/events", post_event, NULL, "name data workflow key instance start", NEED_CLIENT},
    {"GET", "/v1/events", get_events, PAGING " state", NULL, NEED_VIEWER},
    {"GET", "/v1/workflows", get_workflows, PAGING, NULL, NEED_VIEWER},
    {"POST", "/v1/workflows/pause", post_workflow_pause, NULL, "workflow dryRun", NEED_OPERATOR},
    {"POST", "/v1/workflows/resume", post_workflow_resume, NULL, "workflow dryRun", NEED_OPERATOR},
    {"POST", "/v1/deployments", post_deployment, NULL, UNPARSED, NEED_OPERATOR},
    {"GET", "/v1/deployments", get_deployments, PAGING, NULL, NEED_VIEWER},
    {"DELETE", "/v1/deployments/*", delete_deployment, "cascade", NULL, NEED_OPERATOR},
    {"GET", "/v1/schedules", get_schedules, PAGING, NULL, NEED_VIEWER},
    {"POST", "/v1/schedules", set_schedule, NULL, SCHEDULE_FIELDS, NEED_CLIENT},
    {"POST", "/v1/schedules/preview", post_schedule_preview, NULL, PREVIEW_FIELDS, NEED_VIEWER},
    {"GET", "/v1/schedules/*", get_schedule, NULL, NULL, NEED_VIEWER},
    {"PUT", "/v1/schedules/*", set_schedule, NULL, SCHEDULE_FIELDS, NEED_CLIENT},
    {"DELETE", "/v1/schedules/*", delete_schedule, NULL, NULL, NEED_CLIENT},
    {"POST", "/v1/schedules/*/pause", post_schedule_pause, NULL, NULL, NEED_CLIENT},
    {"POST", "/v1/schedules/*/resume", post_schedule_resume, NULL, NULL, NEED_CLIENT},
    {"POST", "/v1/schedules/*/run", post_schedule_run, NULL, NULL, NEED_CLIENT},
    {"POST", "/v1/schedules/*/backfill", post_backfill, NULL, BACKFILL_FIELDS, NEED_CLIENT},
    {"DELETE", "/v1/schedules/*/backfill", delete_backfill, NULL, NULL, NEED_CLIENT},
    {"GET", "/v1/alerts", get_alerts, PAGING, NULL, NEED_VIEWER},
    {"GET", "/v1/alerts/settings", get_alert_settings, NULL, NULL, NEED_VIEWER},
    {"POST", "/v1/alerts/settings", post_alert_settings, NULL,
     "unservedAfter backlogAfter resolveAfter workflow deadline", NEED_OPERATOR},
    {"GET", "/v1/webhooks", get_webhooks, PAGING, NULL, NEED_ADMIN},
    {"POST", "/v1/webhooks", post_webhook, NULL, "url", NEED_ADMIN},
    {"DELETE", "/v1/webhooks/*", delete_webhook, NULL, NULL, NEED_ADMIN},
    {"POST", "/v1/webhooks/*/test", post_webhook_test, NULL, NULL, NEED_ADMIN},
    {"GET", "/v1/retention", get_retention, NULL, NULL, NEED_VIEWER},
    {"PUT", "/v1/retention", put_retention, NULL, "workflow keep archive dryRun", NEED_ADMIN},
    {"DELETE", "/v1/retention", delete_retention, "workflow dryRun", NULL, NEED_ADMIN},
    {"GET", "/v1/policies", get_policies, PAGING " type", NULL, NEED_VIEWER},
    POLICY_ROUTES("task"),
    POLICY_ROUTES("workflow"),
    POLICY_ROUTES("dependency"),
    {"GET", "/v1/agents", get_agents, PAGING " name", NULL, NEED_VIEWER},
    {"POST", "/v1/agents/*/drain", post_agent_drain, NULL, NULL, NEED_OPERATOR},
    {"POST", "/v1/agents/*/resume", post_agent_resume, NULL, NULL, NEED_OPERATOR},
    {"GET", "/v1/queues", get_queues, PAGING " task workflow all brief", NULL, NEED_VIEWER},
    {"GET", "/v1/queues/keys", get_queue_keys, PAGING " task workflow", NULL, NEED_VIEWER},
    {"GET", "/v1/queues/waiting", get_queue_waiting, PAGING " task workflow", NULL, NEED_VIEWER},
    {"GET", "/v1/dependencies", get_dependencies, PAGING, NULL, NEED_VIEWER},
    {"GET", "/v1/stats", get_stats, "workflow range by", NULL, NEED_VIEWER},
    {"GET", "/v1/stats/steps", get_step_stats, PAGING " workflow version range", NULL, NEED_VIEWER},
    {"GET", "/v1/live", get_live, "namespace", NULL, NEED_VIEWER},
    {"GET", "/v1/cluster", get_cluster, NULL, NULL, NEED_TOKEN},
    {"GET", "/v1/audit", get_audit, PAGING " action token target outcome since until all", NULL, NEED_ADMIN},
    {"GET", "/v1/namespaces", get_namespaces, PAGING, NULL, NEED_TOKEN},
    {"GET", "/v1/incidents", get_incidents, PAGING " workflow kind group", NULL, NEED_VIEWER},
    {"GET", "/v1/incidents/instances", get_incident_instances, PAGING " workflow kind group", NULL, NEED_VIEWER},
    {"POST", "/v1/incidents/retry", post_incidents_retry, NULL, "group workflow kind limit perSecond dryRun",
     NEED_OPERATOR},
    {"POST", "/v1/incidents/kill", post_incidents_kill, NULL, "group workflow kind limit perSecond dryRun",
     NEED_OPERATOR},
    {"POST", "/v1/jobs", post_job, NULL, "action q limit perSecond dryRun name data to reason", NEED_OPERATOR},
    {"GET", "/v1/jobs", get_jobs, PAGING, NULL, NEED_VIEWER},
    {"GET", "/v1/jobs/*", get_jobs, NULL, NULL, NEED_VIEWER},
    {"POST", "/v1/tasks", post_task, "wait", "name " START_FIELDS, NEED_CLIENT},
    {"POST", "/v1/tasks/poll", post_poll, NULL, "names queues max wait lease", NEED_AGENT},
    {"POST", "/v1/tasks/*/complete", post_complete, NULL, "result", NEED_AGENT},
    {"POST", "/v1/tasks/*/fail", post_fail, NULL, "message stack retryAfter business code data", NEED_AGENT},
    {"POST", "/v1/tasks/*/heartbeat", post_heartbeat, NULL, NULL, NEED_AGENT},
    {"POST", "/v1/cluster/shards", post_shard, NULL, "url", NEED_CLUSTER},
    {"POST", "/v1/cluster/moves", post_move, NULL, "partitions to", NEED_CLUSTER},
    {"POST", "/v1/store/verify", post_verify, "wait", "repair", NEED_CLUSTER},
    {"GET", "/v1/store/verify", get_verify, "wait", NULL, NEED_CLUSTER},
    {"POST", "/v1/store/cutover", post_cutover, "wait", NULL, NEED_CLUSTER},
    {"GET", "/v1/store/cutover", get_cutover, "wait", NULL, NEED_CLUSTER},
    {"GET", "/v1/store/read", get_store_read, "question partitions", NULL, NEED_CLUSTER},
    {"GET", "/v1/store/faults", get_store_faults, NULL, NULL, NEED_CLUSTER},
    {"POST", "/v1/store/discard", post_store_discard, NULL, "id", NEED_CLUSTER},
    {"GET", "/v1/search", get_search_index, NULL, NULL, NEED_CLUSTER},
    {"POST", "/v1/search/rebuild", post_search_rebuild, NULL, NULL, NEED_CLUSTER},
    {"GET", "/v1/whoami", get_whoami, NULL, NULL, NEED_TOKEN},
    {"POST", "/v1/session", post_session, NULL, NULL, NEED_TOKEN},
    {"DELETE", "/v1/session", delete_session, NULL, NULL, NEED_TOKEN},
    {"GET", "/v1/tokens", get_tokens, PAGING, NULL, NEED_SOME_ADMIN},
    {"POST", "/v1/tokens", post_token, NULL, TOKEN_FIELDS, NEED_SOME_ADMIN},
    {"DELETE", "/v1/tokens/*", delete_token, NULL, NULL, NEED_SOME_ADMIN},
    {"GET", "/v1/connect", get_connect, NULL, NULL, NEED_VIEWER},
    {"GET", "/healthz", get_health, NULL, NULL, NEED_NOTHING},
    {"GET", "/metrics", get_metrics, NULL, NULL, NEED_TOKEN},
};

typedef struct {
    Exchange *exchange;
    const PathRoute *route;
} Routing;

static bool path_matches(const char *pattern, const char *path, char **segment)
{
    size_t before = 0;
    while (pattern[before] == path[before] && pattern[before] != '*' && pattern[before] != '\0')
        before++;
    const char *star = pattern + before;
    if (*star != '*')
        return *star == path[before];
    bool takes_rest = star[1] == '*';
    size_t length = strcspn(path + before, takes_rest ? "" : "/");
    if (length == 0 || strcmp(star + 1 + takes_rest, path + before + length) != 0)
        return false;
    if (segment != NULL)
        *segment = g_strndup(path + before, length);
    return true;
}

static enum MHD_Result check_parameter(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name, size_t size,
                                       G_GNUC_UNUSED const char *value, G_GNUC_UNUSED size_t value_size)
{
    const Routing *routing = data;
    const char *allowed = routing->route->parameters;
    if (size == 0 || is_listed(allowed, name, size))
        return MHD_YES;
    g_autofree char *excerpt = input_excerpt(name, size);
    fail(&routing->exchange->error, PAWL_ERROR_INVALID, "the parameter \"%s\" is unknown. This request takes: %s",
         excerpt, allowed != NULL ? allowed : "none");
    return MHD_NO;
}

static void follow(Exchange *exchange, const PathRoute *route)
{
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                &(Routing){exchange, route});
    if (exchange->error == NULL &&
        (route->fields == UNPARSED ||
         body_parse(&exchange->body, exchange->upload->str, exchange->upload->len, route->fields, &exchange->error)))
        route->handle(exchange);
}

static void refuse(Exchange *exchange)
{
    g_autoptr(GString) allowed = g_string_new(dashboard_find(exchange->path) != NULL ? "GET" : "");
    for (size_t i = 0; i < G_N_ELEMENTS(ROUTES); i++) {
        if (path_matches(ROUTES[i].path, exchange->path, NULL))
            g_string_append_printf(allowed, "%s%s", allowed->len > 0 ? ", " : "", ROUTES[i].method);
    }
    g_autofree char *path = input_excerpt(exchange->path, strlen(exchange->path));
    if (allowed->len == 0) {
        fail(&exchange->error, PAWL_ERROR_NOT_FOUND, "there is nothing at %s. /v1/openapi.json describes the API",
             path);
        return;
    }
    fail(&exchange->error, PAWL_ERROR_METHOD, "%s takes only %s", path, allowed->str);
    respond_error(exchange, exchange->error, NULL);
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_ALLOW, allowed->str);
}

void routes_find(Exchange *exchange)
{
    for (const PathRoute *route = ROUTES; route < ROUTES + G_N_ELEMENTS(ROUTES); route++) {
        if (path_matches(route->path, exchange->path, NULL) && exchange_is_method(exchange, route->method)) {
            path_matches(route->path, exchange->path, &exchange->id);
            exchange->route = route;
            exchange->pattern = route->path;
            exchange->need = route->need;
            exchange->has_namespace_parameter = is_listed(route->parameters, "namespace", strlen("namespace"));
            return;
        }
    }
    exchange->need = dashboard_find(exchange->path) != NULL ? NEED_NOTHING : NEED_TOKEN;
}

void routes_handle(Exchange *exchange)
{
    /* The decoded path ends there, and so would name something else. */
    if (strstr(exchange->raw_path, "%00") != NULL) {
        fail(&exchange->error, PAWL_ERROR_INVALID, "the path must have no NUL");
        return;
    }
    if (exchange->route != NULL) {
        follow(exchange, exchange->route);
        return;
    }
    const Asset *asset = dashboard_find(exchange->path);
    if (asset != NULL && exchange_is_method(exchange, "GET"))
        dashboard_respond(exchange, asset);
    else
        refuse(exchange);
}
