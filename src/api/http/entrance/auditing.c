#include "api/http/entrance/auditing.h"

#include "api/audit/actions.h"
#include "api/audit/deed.h"
#include "api/camunda/rest.h"
#include "base/error.h"

static char *name_route(const Exchange *exchange)
{
    return exchange->pattern == NULL ? g_strdup("unknown")
                                     : g_strconcat(exchange->method, " ", exchange->pattern, NULL);
}

/* The parts of the path that its route leaves open, with slashes between. NULL if there are none. */
static char *find_target(const Exchange *exchange)
{
    if (exchange->pattern == NULL || strchr(exchange->pattern, '*') == NULL)
        return NULL;
    if (g_str_has_prefix(exchange->pattern, "/v1/policies/"))
        return g_strdup(exchange->path + strlen("/v1/policies/"));
    if (exchange->rest == NULL)
        return g_strdup(exchange->id);
    g_auto(GStrv) fixed = g_strsplit(exchange->pattern, "/", -1);
    g_auto(GStrv) given = g_strsplit(exchange->rest->path, "/", -1);
    g_autoptr(GString) target = g_string_new(NULL);
    for (size_t i = 0; fixed[i] != NULL && given[i] != NULL; i++) {
        if (g_str_equal(fixed[i], "*"))
            g_string_append(g_string_append(target, target->len > 0 ? "/" : ""), given[i]);
    }
    char *decoded = g_uri_unescape_string(target->str, NULL);
    return decoded != NULL ? decoded : g_strdup(target->str);
}

/* The members of the body, or for a DELETE the parameters. */
static json_t *read_arguments(const Exchange *exchange)
{
    if (!exchange_is_method(exchange, "DELETE")) {
        Fragment body = body_without_mark(exchange->upload->str, exchange->upload->len);
        json_t *exact = json_loadb(body.text, body.size, JSON_ALLOW_NUL, NULL);
        return exact != NULL ? exact : json_loadb(body.text, body.size, JSON_READ_FLAGS, NULL);
    }
    json_t *arguments = json_object();
    for (const char *const *name = (const char *[]){"workflow", "cascade", "dryRun", NULL}; *name != NULL; name++) {
        const char *value = MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, *name);
        if (value != NULL)
            json_object_set_new(arguments, *name, g_str_equal(value, "true") ? json_true() : json_string(value));
    }
    return arguments;
}

static Deed describe(const Exchange *exchange, const char *action, const char *target)
{
    return (Deed){.caller = exchange->caller,
                  .peer = exchange_peer(exchange),
                  .api = exchange->rest != NULL ? "engine-rest" : "v1",
                  .space = exchange->space,
                  .need = exchange->need,
                  .action = action,
                  .target = target};
}

void exchange_audit(Exchange *exchange, const char *action, const Caller *caller)
{
    g_autoptr(Text) home = text_from(caller_home(caller));
    Deed deed = describe(exchange, action, NULL);
    deed.caller = caller;
    deed.space = home;
    exchange->audit = deed_open(exchange->engine, &deed);
}

static void resume(void *data, G_GNUC_UNUSED const GError *error)
{
    Exchange *exchange = data;
    http_note_answer(exchange, exchange->buffered.bytes);
}

static void begin_act(void *data, const GError *error)
{
    Exchange *exchange = data;
    if (error != NULL) {
        exchange->error = g_error_copy(error);
        g_prefix_error(&exchange->error, "nothing was done, since its audit entry could not be written: ");
        audit_close(g_steal_pointer(&exchange->audit), error_name(error), NULL, NULL);
    }
    resume(exchange, NULL);
}

static bool is_in_question(const Exchange *exchange)
{
    return exchange->audit == NULL && exchange->error == NULL && exchange->pattern != NULL &&
           exchange->caller != NULL && exchange->need != NEED_VIEWER && exchange->need != NEED_AGENT;
}

bool auditing_await_entry(Exchange *exchange)
{
    if (!is_in_question(exchange))
        return false;
    g_autofree char *route = name_route(exchange);
    const AuditedAction *action = audited_action(route);
    if (!action_is_recorded(action, exchange->method, exchange->need, exchange->caller))
        return false;
    json_auto_t *arguments = read_arguments(exchange);
    if (action != NULL && action_only_looks(action, arguments))
        return false;
    g_autofree char *target = find_target(exchange);
    Deed deed = describe(exchange, action != NULL ? action->name : route, target);
    deed.arguments = arguments;
    exchange->audit = deed_open(exchange->engine, &deed);
    audit_announce(exchange->audit, begin_act, exchange);
    return true;
}

void auditing_note_answer(Exchange *exchange, const GString *json)
{
    g_autofree char *id = fragment_text((Fragment){json->str, json->len}, "id");
    deed_set_target(exchange->audit, id);
}

static const char *name_outcome(const Exchange *exchange)
{
    if (exchange->response == NULL)
        return "abandoned";
    return exchange->status < MHD_HTTP_BAD_REQUEST ? "ok"
           : exchange->error_code != NULL          ? exchange->error_code
                                                   : "failed";
}

static void note_refusal(const Exchange *exchange)
{
    g_autofree char *route = name_route(exchange);
    const AuditedAction *action = audited_action(route);
    g_autofree char *target = find_target(exchange);
    Deed deed = describe(exchange, action != NULL ? action->name : route, target);
    deed_refuse(exchange->engine, &deed, name_outcome(exchange));
}

bool auditing_await_outcome(Exchange *exchange)
{
    bool is_refused = exchange->status == MHD_HTTP_UNAUTHORIZED || exchange->status == MHD_HTTP_FORBIDDEN;
    if (exchange->audit == NULL) {
        if (is_refused && !exchange->is_audited && !http_is_stopping(exchange->http))
            note_refusal(exchange);
        return false;
    }
    exchange->is_audited = true;
    audit_close(g_steal_pointer(&exchange->audit), name_outcome(exchange), resume, exchange);
    return true;
}

void auditing_end(Exchange *exchange)
{
    if (exchange->audit != NULL)
        audit_close(g_steal_pointer(&exchange->audit), name_outcome(exchange), NULL, NULL);
}
