#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/failure.h"
#include "cli/filter.h"
#include "cli/output/terminal.h"

static const struct {
    const char *status;
    const char *sentence;
} OUTCOMES[] = {
    {"accepted", "Accepted by {instance}"},
    {"started", "Accepted by {instance}, which it started"},
    {"held", "Held: no instance with that key is open"},
};

static bool check_options(const Invocation *invocation, GError **error)
{
    bool by_id = invocation_value(invocation, "instance") != NULL;
    bool starts = invocation_value(invocation, "start") != NULL;
    if ((invocation_value(invocation, "workflow") != NULL) == by_id ||
        (invocation_value(invocation, "key") != NULL) == by_id)
        return usage_failure(error, "name the receiver either by --instance, or by --workflow and --key");
    if (starts && by_id)
        return usage_failure(error, "--start needs --workflow and --key");
    const char *option = invocation_first_given(invocation, (const char *[]){"input", "priority", "queue", NULL});
    return starts || option == NULL || usage_failure(error, "--%s needs --start", option);
}

static bool send_event(const Invocation *invocation, GError **error)
{
    if (filter_is_given(invocation))
        return filter_act(invocation, error);
    if (!filter_check_needed(invocation, (const char *[]){"limit", "per-second", "dry-run", "wait", "yes", NULL},
                             error) ||
        !check_options(invocation, error))
        return false;
    g_autoptr(GString) body = invocation_body(invocation);
    body_add_text(body, "name", invocation->argument);
    if (invocation_value(invocation, "start") != NULL) {
        g_autoptr(GString) start = g_string_new("{}");
        body_add_json(start, "input", invocation_value(invocation, "input"));
        body_add_json(start, "priority", invocation_value(invocation, "priority"));
        body_add_text(start, "queue", invocation_value(invocation, "queue"));
        body_add_json(body, "start", start->str);
    }
    Fragment answer;
    if (!remote_post(invocation->remote, "/v1/events", body->str, &answer, error))
        return false;
    if (invocation->json)
        terminal_print_json(answer);
    for (size_t i = 0; i < G_N_ELEMENTS(OUTCOMES); i++) {
        if (fragment_is_text(fragment_get(answer, "status"), OUTCOMES[i].status)) {
            if (!invocation->json)
                terminal_print_filled(OUTCOMES[i].sentence, answer);
            return true;
        }
    }
    return command_failure(error, "the event is undeliverable: the instance has finished. `pawl events` lists it");
}

static const CliOption OPTIONS[] = {
    {"instance", CLI_TEXT, "ID", "The instance that receives it", "instance"},
    {"workflow", CLI_TEXT, "NAME", "With --key, in place of --instance", "workflow"},
    {"key", CLI_TEXT, "KEY", "The key of the instance that receives it", "key"},
    {"data", CLI_JSON, "JSON", "The event's data: JSON, @FILE, or - for standard input", "data"},
    {"start", CLI_FLAG, NULL, "Start an instance first, unless one with that key is open", NULL},
    {"input", CLI_JSON, "JSON", "The input of an instance that --start starts", NULL},
    {"priority", CLI_INTEGER, "N", "The priority of that instance", NULL},
    {"queue", CLI_TEXT, "NAME", "The queue of that instance", NULL},
    {TARGETS_OPTION},
    {MOST_OPTION},
    {PACE_OPTION},
    {DRY_RUN_OPTION},
    {WAIT_OPTION},
    {YES_OPTION},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_SEND = {"send", "EVENT", "Send an event to an instance, or to all that match", OPTIONS, send_event,
                             NULL,   false};
