/* pawl policy. The server checks the limits. */
#include "cli/client/pages.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

#define SHOWN_CHARACTERS_MAX 200

static const char *const MEMBERS[] = {"concurrency", "rate", "fairness", "priority", "queue", "dependency", "breaker"};

/* A member of a layer as it is written in a table, or "-" if it is absent. */
static void append_member(GString *line, Fragment policy, const char *layer, const char *member)
{
    Fragment value = fragment_get(fragment_get(policy, layer), member);
    if (value.size > 0 && fragment_is_null(value))
        g_string_append(line, "none");
    else
        terminal_append_value(line, value, SHOWN_CHARACTERS_MAX);
}

static bool has_member(Fragment policy, const char *layer, const char *member)
{
    return fragment_get(fragment_get(policy, layer), member).size > 0;
}

static char *remark_on_policy(Fragment policy)
{
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++) {
        bool is_overridden = has_member(policy, "override", MEMBERS[i]);
        if (!is_overridden && !has_member(policy, "effective", MEMBERS[i]))
            continue;
        g_string_append_printf(line, "%s%s=", line->len > 0 ? "  " : "", MEMBERS[i]);
        append_member(line, policy, is_overridden ? "override" : "effective", MEMBERS[i]);
        g_string_append(line, is_overridden ? " (override)" : "");
    }
    return g_string_free(line, FALSE);
}

static const TableColumn COLUMNS[] = {{"TYPE", "type"}, {"NAME", "name"}, {"IN FORCE", REMARK}, {0}};

const CliCommand CLI_POLICY_LIST = {
    .name = "policy list",
    .summary = "List the limits, shares, priorities and breakers",
    .options = (const CliOption[]){{"type", CLI_TEXT, "TYPE", "Only task, workflow or dependency", "type"},
                                   {WATCH_OPTION},
                                   {LIMIT_OPTION},
                                   {CURSOR_OPTION},
                                   {0}},
    .run = listing_print,
    .data = &(const CliListing){"/v1/policies", {"policies", COLUMNS, remark_on_policy}},
};

static void print_policy(Fragment policy)
{
    static const char *const LAYERS[] = {"declared", "override", "effective"};
    static const TableColumn LAYER_COLUMNS[] = {
        {"MEMBER", "member"}, {"DECLARED", "declared"}, {"OVERRIDE", "override"}, {"IN FORCE", "effective"}, {0}};
    g_autoptr(Table) table = table_new(&(const TableLayout){"members", LAYER_COLUMNS, NULL});
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++) {
        if (!has_member(policy, "override", MEMBERS[i]) && !has_member(policy, "effective", MEMBERS[i]))
            continue;
        g_autoptr(GString) row = g_string_new("{}");
        body_add_text(row, "member", MEMBERS[i]);
        for (size_t j = 0; j < G_N_ELEMENTS(LAYERS); j++) {
            g_autoptr(GString) cell = g_string_new(NULL);
            append_member(cell, policy, LAYERS[j], MEMBERS[i]);
            body_add_text(row, LAYERS[j], cell->str);
        }
        table_add(table, body_fragment(row));
    }
    if (!table_print(table))
        terminal_print_filled("The {type} {name} has no policy", policy);
}

static GString *policy_path(const Invocation *invocation, GError **error)
{
    static const char *const TYPES[] = {"task", "workflow", "dependency", NULL};
    char **arguments = invocation->arguments;
    if (!g_strv_contains(TYPES, arguments[0])) {
        usage_failure(error, "the type is \"%s\", and must be task, workflow or dependency", arguments[0]);
    } else if (arguments[1][0] == '\0') {
        usage_failure(error, "NAME is empty");
    } else {
        GString *path = g_string_new(NULL);
        g_string_printf(path, "/v1/policies/%s/", arguments[0]);
        return g_string_append_uri_escaped(path, arguments[1], NULL, FALSE);
    }
    return NULL;
}

static bool call(const Invocation *invocation, const char *method, const GString *path, const char *body,
                 GError **error)
{
    Fragment policy;
    if (path == NULL || !(method == NULL ? remote_get(invocation->remote, path->str, &policy, error)
                                         : remote_call(invocation->remote, method, path->str, body, &policy, error)))
        return false;
    if (invocation->json)
        terminal_print_json(policy);
    else
        print_policy(policy);
    return true;
}

static bool show_policy(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) path = policy_path(invocation, error);
    return call(invocation, NULL, path, NULL, error);
}

/* What is not a number goes as a string, for the server to refuse with its cause. */
static void add_number(GString *object, const char *name, const char *text)
{
    if (text != NULL && g_regex_match_simple("^-?(0|[1-9][0-9]{0,17})(\\.[0-9]+)?\\z", text, 0, 0))
        body_add_json(object, name, text);
    else
        body_add_text(object, name, text);
}

static bool is_none(const char *text)
{
    return g_strcmp0(text, "none") == 0;
}

static bool add_concurrency(GString *limit, const char *text, G_GNUC_UNUSED GError **error)
{
    add_number(limit, "limit", text);
    return true;
}

static bool add_rate(GString *limit, const char *text, GError **error)
{
    static const char *const UNITS[][4] = {{"perSecond", "s", "sec", "second"},
                                           {"perMinute", "m", "min", "minute"},
                                           {"perHour", "h", "hr", "hour"},
                                           {"perDay", "d", "d", "day"}};
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS) * 3 && g_strv_length(parts) == 2; i++) {
        if (g_str_equal(parts[1], UNITS[i / 3][i % 3 + 1])) {
            add_number(limit, UNITS[i / 3][0], parts[0]);
            return true;
        }
    }
    return usage_failure(error, "\"%s\" is not a rate such as 50/s, 100/m, 2.5/h or 1000/d", text);
}

/* The option is "none", or one or two limits such as "20,2:customer". */
static bool add_limits(const Invocation *invocation, GString *body, const char *member,
                       bool (*add)(GString *limit, const char *text, GError **error), GError **error)
{
    const char *given = invocation_value(invocation, member);
    const char *per = invocation_value(invocation, "per");
    if (given == NULL || is_none(given)) {
        body_add_json(body, member, given == NULL ? NULL : "null");
        return true;
    }
    g_autoptr(GString) list = g_string_new("[]");
    g_auto(GStrv) limits = g_strsplit(given, ",", 2);
    for (char **each = limits; *each != NULL; each++) {
        g_auto(GStrv) parts = g_strsplit(*each, ":", 2);
        g_autoptr(GString) limit = g_string_new("{}");
        if (parts[0] != NULL && !add(limit, parts[0], error))
            return false;
        body_add_text(limit, "key", parts[0] != NULL && parts[1] != NULL ? parts[1] : per);
        if (limits[1] == NULL) {
            body_add_json(body, member, limit->str);
            return true;
        }
        array_add(list, body_fragment(limit));
    }
    body_add_json(body, member, list->str);
    return true;
}

static bool add_fairness(const Invocation *invocation, GString *body, GError **error)
{
    const char *key = invocation_value(invocation, "fair-by");
    const char *weights = invocation_value(invocation, "weights");
    if (weights != NULL && (key == NULL || is_none(key)))
        return usage_failure(error, "--weights goes with --fair-by");
    g_autoptr(GString) fairness = g_string_new("{}");
    body_add_text(fairness, "key", key);
    body_add_json(fairness, "weights", weights);
    body_add_json(body, "fairness", key == NULL ? NULL : is_none(key) ? "null" : fairness->str);
    return true;
}

static bool add_breaker(const Invocation *invocation, GString *body, GError **error)
{
    g_autoptr(GString) breaker = invocation_body(invocation);
    bool has_settings = !g_str_equal(breaker->str, "{}");
    bool is_off = invocation_value(invocation, "no-breaker") != NULL;
    body_add_json(body, "breaker", is_off ? "false" : has_settings ? breaker->str : NULL);
    return !(is_off && has_settings) || usage_failure(error, "--no-breaker goes with none of a breaker's settings");
}

static void add_plain(const Invocation *invocation, GString *body, const char *member,
                      void (*add)(GString *body, const char *name, const char *text))
{
    const char *given = invocation_value(invocation, member);
    (is_none(given) ? body_add_json : add)(body, member, is_none(given) ? "null" : given);
}

static void note_use(Fragment queue, void *is_used)
{
    *(bool *)is_used |= member_is_true(queue, "served") || member_integer(queue, "waiting") > 0 ||
                        member_integer(queue, "held") > 0 || member_integer(queue, "running") > 0;
}

/* A policy may come before its code, so a name that may be misspelt is not refused. */
static void warn_if_unused(Remote *remote, const char *type, const char *name)
{
    if (g_str_equal(type, "dependency"))
        return;
    g_autoptr(GString) path = g_string_new("/v1/queues?all=true");
    query_add(path, type, name);
    g_auto(Pages) pages = {.target = path->str};
    g_autoptr(GError) ignored = NULL;
    bool is_used = false;
    if (pages_visit(&pages, remote, note_use, &is_used, &ignored) && !is_used)
        terminal_note("warning: the %s \"%s\" has no work and no agent. `pawl agents` lists the names", type, name);
}

static bool set_policy(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) path = policy_path(invocation, error);
    g_autoptr(GString) body = g_string_new("{}");
    if (path == NULL || !add_limits(invocation, body, "concurrency", add_concurrency, error) ||
        !add_limits(invocation, body, "rate", add_rate, error) || !add_fairness(invocation, body, error) ||
        !add_breaker(invocation, body, error))
        return false;
    add_plain(invocation, body, "priority", add_number);
    add_plain(invocation, body, "queue", body_add_text);
    add_plain(invocation, body, "dependency", body_add_text);
    if (invocation_value(invocation, "per") != NULL &&
        invocation_first_given(invocation, (const char *const[]){"concurrency", "rate", NULL}) == NULL)
        return usage_failure(error, "--per goes with --concurrency or --rate");
    if (g_str_equal(body->str, "{}"))
        return usage_failure(error, "give something to set, such as --concurrency 2");
    if (!call(invocation, "PATCH", path, body->str, error))
        return false;
    warn_if_unused(invocation->remote, invocation->arguments[0], invocation->arguments[1]);
    return true;
}

static bool unset_members(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) path = policy_path(invocation, error);
    if (path == NULL)
        return false;
    g_autofree char *members = g_strjoinv(",", invocation->arguments + 2);
    query_add(path, "members", members);
    return call(invocation, "DELETE", path, NULL, error);
}

static bool reset_policy(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) path = policy_path(invocation, error);
    if (path != NULL)
        query_add(path, "declared", invocation_value(invocation, "declared"));
    return call(invocation, "DELETE", path, NULL, error);
}

const CliCommand CLI_POLICY_SHOW = {
    .name = "policy show",
    .argument = "TYPE NAME",
    .summary = "Show the policy of a task, a workflow or a dependency",
    .options = (const CliOption[]){{0}},
    .run = show_policy,
};

static const CliOption SET_OPTIONS[] = {
    {"concurrency", CLI_TEXT, "N", "How many at once: 20, for each key 2:customer, both 20,2:customer, or none", NULL},
    {"rate", CLI_TEXT, "N/UNIT", "How many starts in a s, m, h or d: 50/s, 5/m:customer, both, or none", NULL},
    {"per", CLI_TEXT, "PATH", "Make those limits hold for each key at this path in the input", NULL},
    {"fair-by", CLI_TEXT, "PATH", "Share the work fairly between the keys at this path, or none", NULL},
    {"weights", CLI_JSON, "JSON", "The shares of some of those keys, such as {\"acme\": 3}", NULL},
    {"priority", CLI_TEXT, "N", "Higher goes first, or none", NULL},
    {"queue", CLI_TEXT, "NAME", "The queue whose agents run it, or none", NULL},
    {"dependency", CLI_TEXT, "NAME", "What a task calls, or none", NULL},
    {"failures", CLI_COUNT, "N", "Failures in a row that open a dependency's breaker (default 5)", "failures"},
    {"probe-seconds", CLI_COUNT, "N", "The longest pause between its probes (default 30)", "probeSeconds"},
    {"release-per-second", CLI_COUNT, "N", "The first pace of its backlog (default 10)", "releasePerSecond"},
    {"no-breaker", CLI_FLAG, NULL, "Give the dependency no breaker", NULL},
    {0},
};

const CliCommand CLI_POLICY_SET = {
    .name = "policy set",
    .argument = "TYPE NAME",
    .summary = "Override what code declares for a task, a workflow or a dependency",
    .options = SET_OPTIONS,
    .run = set_policy,
};

const CliCommand CLI_POLICY_UNSET = {
    .name = "policy unset",
    .argument = "TYPE NAME MEMBER...",
    .summary = "Take members such as concurrency or rate out of an override",
    .options = (const CliOption[]){{0}},
    .run = unset_members,
};

const CliCommand CLI_POLICY_RESET = {
    .name = "policy reset",
    .argument = "TYPE NAME",
    .summary = "Drop an override, and go back to what code declares",
    .options = (const CliOption[]){{"declared", CLI_FLAG, NULL, "Also forget what agents have declared", NULL}, {0}},
    .run = reset_policy,
};
