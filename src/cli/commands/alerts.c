/* pawl alerts and webhooks. */
#include "cli/client/workflow.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/moment.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

#define SETTINGS_PATH "/v1/alerts/settings"

static const CliOption LIST_OPTIONS[] = {{WATCH_OPTION}, {LIMIT_OPTION}, {CURSOR_OPTION}, {0}};

static char *remark_on_alert(Fragment alert)
{
    g_autofree char *summary = terminal_fill("{summary}", alert);
    return g_strconcat(summary, member_exists(alert, "untold.0") ? " (not yet delivered)" : "", NULL);
}

static const TableColumn ALERT_COLUMNS[] = {
    {"TYPE", "cause.type"}, {"OPENED", "openedAt"}, {"RESOLVED", "resolvedAt"}, {"CAUSE", REMARK}, {0},
};

const CliCommand CLI_ALERTS = {
    .name = "alerts",
    .summary = "List the open alerts",
    .options = LIST_OPTIONS,
    .run = listing_print,
    .data = &(const CliListing){"/v1/alerts", {"alerts", ALERT_COLUMNS, remark_on_alert}},
};

static void print_span(const char *sentence, Fragment object, const char *member)
{
    g_autofree char *words = terminal_fill(sentence, object);
    g_autofree char *span = span_format(member_integer(object, member));
    terminal_print("%s %s", words, span);
}

static bool set_alerts(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) body = invocation_body(invocation);
    if ((invocation_value(invocation, "workflow") == NULL) != (invocation_value(invocation, "deadline") == NULL))
        return usage_failure(error, "--workflow and --deadline go together");
    Fragment settings;
    if (!body_add_span(body, "unservedAfter", invocation, "unserved-after", 1, error) ||
        !body_add_span(body, "backlogAfter", invocation, "backlog-after", 1, error) ||
        !body_add_span(body, "resolveAfter", invocation, "resolve-after", 1, error) ||
        !body_add_span(body, "deadline", invocation, "deadline", 1, error) ||
        !workflow_warn_if_unknown(invocation->remote, invocation_value(invocation, "workflow"), error) ||
        !(g_str_equal(body->str, "{}") ? remote_get(invocation->remote, SETTINGS_PATH, &settings, error)
                                       : remote_post(invocation->remote, SETTINGS_PATH, body->str, &settings, error)))
        return false;
    if (invocation->json) {
        terminal_print_json(settings);
        return true;
    }
    print_span("Work with no agent is an alert after", settings, "unservedAfter");
    print_span("Work that is queued is an alert after", settings, "backlogAfter");
    print_span("An alert is over when its cause has been gone for", settings, "resolveAfter");
    for (FragmentWalk walk = fragment_walk(fragment_get(settings, "deadlines")); fragment_next(&walk);)
        print_span("An instance of {workflow} is overdue after", walk.value, "deadline");
    return true;
}

static const CliOption SET_OPTIONS[] = {
    {"unserved-after", CLI_TEXT, "SPAN", "How long work may have no agent (at first 1m)", NULL},
    {"backlog-after", CLI_TEXT, "SPAN", "How long work may be queued, or held by a limit (at first 1h)", NULL},
    {"resolve-after", CLI_TEXT, "SPAN", "How long a cause must be gone before its alert is over (at first 1m)", NULL},
    {"workflow", CLI_TEXT, "WORKFLOW", "The one that --deadline is for", "workflow"},
    {"deadline", CLI_TEXT, "SPAN", "How long its instances may be open. 0s removes the deadline", NULL},
    {0},
};

const CliCommand CLI_ALERTS_SET = {.name = "alerts set",
                                   .summary = "Show or change when alerts open and end",
                                   .options = SET_OPTIONS,
                                   .run = set_alerts};

static const TableColumn WEBHOOK_COLUMNS[] = {{"ID", "id"}, {"ORIGIN", "origin"}, {"ERROR", "error"}, {0}};

const CliCommand CLI_WEBHOOKS = {
    .name = "webhooks",
    .summary = "List the webhooks that are told of alerts",
    .options = LIST_OPTIONS,
    .run = listing_print,
    .data = &(const CliListing){"/v1/webhooks", {"webhooks", WEBHOOK_COLUMNS, NULL}},
};

static bool add_webhook(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) body = invocation_body(invocation);
    body_add_text(body, "url", invocation->argument);
    Fragment webhook;
    if (!remote_post(invocation->remote, "/v1/webhooks", body->str, &webhook, error))
        return false;
    if (invocation->json)
        terminal_print_json(webhook);
    else
        terminal_print_filled("Webhook {id} signs its messages to {origin} with the secret {secret}", webhook);
    return true;
}

static char *webhook_path(const Invocation *invocation, const char *action)
{
    g_autofree char *id = g_uri_escape_string(invocation->argument, NULL, FALSE);
    return g_strconcat("/v1/webhooks/", id, action, NULL);
}

static bool test_webhook(const Invocation *invocation, GError **error)
{
    g_autofree char *path = webhook_path(invocation, "/test");
    Fragment outcome;
    if (!remote_post(invocation->remote, path, "{}", &outcome, error))
        return false;
    bool is_delivered = member_is_true(outcome, "delivered");
    if (invocation->json)
        terminal_print_json(outcome);
    else if (is_delivered)
        terminal_print("The webhook has taken the test message");
    g_autofree char *problem = terminal_fill("{error}", outcome);
    return is_delivered || command_failure(error, "%s", problem);
}

static bool remove_webhook(const Invocation *invocation, GError **error)
{
    g_autofree char *path = webhook_path(invocation, "");
    return remote_call(invocation->remote, "DELETE", path, NULL, &(Fragment){0}, error);
}

static const CliOption NO_OPTIONS[] = {{0}};

const CliCommand CLI_ADD_WEBHOOK = {"webhooks add", "URL", "Send alerts to a URL", NO_OPTIONS, add_webhook,
                                    NULL,           false};
const CliCommand CLI_TEST_WEBHOOK = {
    "webhooks test", "ID", "Send a test message", NO_OPTIONS, test_webhook, NULL, false};
const CliCommand CLI_REMOVE_WEBHOOK = {
    "webhooks remove", "ID", "Stop sending alerts there", NO_OPTIONS, remove_webhook, NULL, false};
