#include "cli/client/pages.h"
#include "cli/client/subject.h"
#include "cli/commands.h"
#include "cli/output/facts.h"
#include "cli/output/reasons.h"
#include "cli/output/terminal.h"

#include <stdio.h>

static const Fact INSTANCE_FACTS[] = {
    {"Id", "id"},
    {"Workflow", "workflow"},
    {"Version", "version"},
    {"Model", "definition"},
    {"Key", "key"},
    {"Parent", "parent"},
    {"Continues", "previous"},
    {"Next run", "next"},
    {"State", "state"},
    {"Paused by", "pausedBy"},
    {"Cancel", "cancellation.stage"},
    {"Reason", "cancellation.reason"},
    {"Started", "startedAt"},
    {"Finished", "finishedAt"},
    {"Trace", "traceId"},
    {"Input", "input"},
    {"Result", "result"},
    {"Error", "error"},
    {0},
};

static const TableColumn WAITING_COLUMNS[] = {
    {"WAITING FOR", "type"}, {"STEP", "step"}, {"NAME", "name"}, {"DETAILS", REMARK}, {0},
};

static const TableColumn HISTORY_COLUMNS[] = {
    {"TIME", "time"}, {"HISTORY", "type"}, {"STEP", "step"}, {"NAME", "name"}, {"DETAILS", REMARK}, {0},
};

static const TableColumn MODEL_WAITING_COLUMNS[] = {
    {"WAITING FOR", "type"}, {"STEP", "step"}, {"ELEMENT", "element"}, {"DETAILS", REMARK}, {0},
};

static const TableColumn MODEL_HISTORY_COLUMNS[] = {
    {"TIME", "time"},
    {"HISTORY", "type"},
    {"STEP", "step"},
    {"ELEMENT", "element"},
    {"NAME", "name"},
    {"DETAILS", REMARK},
    {0},
};

/* Words for objects whose members do not speak for themselves. The first that has the member it needs is taken. */
typedef struct {
    const char *kind;
    const char *needs;
    const char *sentence;
} Remark;

static const Remark ENTRY_REMARKS[] = {
    {"VersionChosen", "message", "takes {version}: {message}"},
    {"VersionChosen", "version", "takes {version}"},
    {"WorkflowPaused", "type", "with its whole workflow"},
    {"WorkflowResumed", "type", "with its whole workflow"},
    {"IncidentRetried", "value", "with the corrected input {value}"},
    {"StepSkipped", "value", "as if it had given {value}"},
    {"DeadlineMoved", "until", "to {until}"},
    {"WaitStarted", "until", "until {until}"},
    {"WaitStarted", "role", "{role}"},
    {"TaskScheduled", "role", "{role}"},
    {"TaskAbandoned", "type", "the workflow ended without waiting for it"},
    {"TaskExcused", "attempt", "attempt {attempt} does not count, since its dependency was down"},
    {"StartDue", "type", "its delay is over"},
    {"Started", "startAt", "delayed until {startAt}"},
    {"UpdateAbandoned", "type", "the instance ended before it had answered"},
    {"Started", "definition", "version {version}"},
    {"ProcessStarted", "parent", "calls {definition}"},
    {"ProcessStarted", "definition", "{definition}"},
    {"ProcessEnded", "message", "{ending}: {message}"},
    {"ProcessEnded", "ending", "{ending}"},
    {"DeliveryFailed", "message", "{message}"},
    {"Migrated", "definition", "to {definition}"},
    {"ActivityEntered", "type", ""},
    {"ActivityLeft", "ending", "{ending}"},
    {"VariableSet", "value", "= {value}"},
    {"VariableSet", "type", "= null"},
    {"Restarted", "version", "the steps from {from} on are discarded, and it goes on with {version}"},
    {"Restarted", "from", "the steps from {from} on are discarded"},
    {0},
};

static char *find_remark(const Remark *remarks, const char *member, Fragment object)
{
    for (const Remark *remark = remarks; remark->kind != NULL; remark++)
        if (member_is_text(object, member, remark->kind) && member_exists(object, remark->needs))
            return terminal_fill(remark->sentence, object);
    return NULL;
}

static char *remark_on_entry(Fragment entry)
{
    Fragment type = fragment_get(entry, "type");
    if (fragment_is_text(type, "VariableSet") && fragment_get(entry, "value").text == NULL)
        return g_strdup("removed");
    if (fragment_is_text(type, "WaitStarted") && member_exists(entry, "events"))
        return terminal_fill(member_exists(entry, "until") ? "for {events}, at most until {until}" : "for {events}",
                             entry);
    return find_remark(ENTRY_REMARKS, "type", entry);
}

/* A lack of agents is said once, below the table. */
static char *explain_wait(Fragment wait)
{
    Fragment why = fragment_get(wait, "why");
    return member_is_text(why, "reason", "agent") ? terminal_fill("an agent, since {since}", wait)
                                                  : reason_in_words(why);
}

static char *remark_on_wait(Fragment wait)
{
    if (member_exists(wait, "why"))
        return explain_wait(wait);
    bool is_any_event = member_is_text(wait, "type", "event") && !member_exists(wait, "step");
    return is_any_event ? g_strdup("any event, for its handler") : NULL;
}

static const Remark ROLE_REMARKS[] = {
    {"user", "assignee", "{assignee}, to complete the user task"},
    {"user", "role", "someone to claim and complete the user task"},
    {"message", "name", "the message {name}"},
    {"signal", "name", "the signal {name}"},
    {"condition", "role", "its condition to hold"},
    {"trigger", "role", "a signal to its execution"},
    {"timer", "until", "until {until}"},
    {"timeout", "until", "a listener's timeout, until {until}"},
    {"async", "role", "the server, to continue"},
    {"child", "instance", "the workflow {name}, {instance}"},
    {0},
};

static char *remark_on_model_wait(Fragment wait)
{
    if (member_exists(wait, "why") && !member_is_text(wait, "why.reason", "agent") &&
        !member_is_text(wait, "why.reason", "busy")) {
        g_autofree char *subject = terminal_fill(member_exists(wait, "name") ? "{name}: " : "", wait);
        g_autofree char *reason = explain_wait(wait);
        return g_strconcat(subject, reason, NULL);
    }
    if (member_is_text(wait, "state", "stuck"))
        return g_strdup("a retry of its incident");
    if (member_is_text(wait, "state", "retrying"))
        return terminal_fill("the next attempt at {name}, at {until}", wait);
    if (member_is_true(wait, "suspended"))
        return g_strdup("its suspended job to be activated");
    if (member_is_text(wait, "type", "task"))
        return terminal_fill(member_exists(wait, "agent") ? "{agent}, to finish {name}" : "a worker, to take {name}",
                             wait);
    return find_remark(ROLE_REMARKS, "role", wait);
}

static const TableLayout MODEL_WAITING = {"waits", MODEL_WAITING_COLUMNS, remark_on_model_wait};
static const TableLayout MODEL_HISTORY = {"history entries", MODEL_HISTORY_COLUMNS, remark_on_entry};
static const TableLayout WAITING = {"waits", WAITING_COLUMNS, remark_on_wait};
static const TableLayout HISTORY = {"history entries", HISTORY_COLUMNS, remark_on_entry};

static char *advise_on_wait(Fragment wait)
{
    Fragment why = fragment_get(wait, "why");
    if (member_is_text(why, "reason", "agent"))
        return terminal_fill("{text}, so it waits for one.", why);
    return member_exists(why, "policy") ? terminal_fill("See: pawl policy show {policy.type} {policy.name}", why)
                                        : NULL;
}

static void print_waits(Fragment instance)
{
    Fragment waits = fragment_get(instance, "waitingFor");
    g_autoptr(Table) table = table_new(member_exists(instance, "definition") ? &MODEL_WAITING : &WAITING);
    table_add_all(table, waits);
    if (!table_print(table))
        return;
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (FragmentWalk walk = fragment_walk(waits); fragment_next(&walk);) {
        g_autofree char *advice = advise_on_wait(walk.value);
        if (advice != NULL && g_hash_table_add(said, g_strdup(advice)))
            puts(advice);
    }
    putchar('\n');
}

static void print_instance(Fragment instance)
{
    facts_print(INSTANCE_FACTS, instance);
    if (member_integer(instance, "priority") != 0)
        facts_print((const Fact[]){{"Priority", "priority"}, {0}}, instance);
    if (!member_is_text(instance, "queue", "default"))
        facts_print((const Fact[]){{"Queue", "queue"}, {0}}, instance);
    if (fragment_get(instance, "attributes").size > strlen("{}"))
        facts_print((const Fact[]){{"Attributes", "attributes"}, {0}}, instance);
    putchar('\n');
    for (FragmentWalk walk = fragment_walk(fragment_get(instance, "incidents")); fragment_next(&walk);) {
        facts_print_incident(walk.value);
        putchar('\n');
    }
    print_waits(instance);
}

static bool show_instance(const Invocation *invocation, GError **error)
{
    g_autofree char *path = subject_path(invocation, error);
    Fragment instance;
    if (path == NULL || !remote_get(invocation->remote, path, &instance, error))
        return false;
    g_autofree char *target = g_strconcat(path, "/history", NULL);
    g_auto(Pages) history = {.target = target, .limit = invocation_count(invocation, "limit", 0)};
    if (!invocation->json) {
        print_instance(instance);
        return pages_print_table(&history, invocation->remote,
                                 member_exists(instance, "definition") ? &MODEL_HISTORY : &HISTORY, error);
    }
    g_autoptr(GString) whole = body_from(instance);
    if (!pages_add_to_object(&history, invocation->remote, whole, "history", error))
        return false;
    terminal_print_json(body_fragment(whole));
    return true;
}

static const CliOption OPTIONS[] = {
    {SUBJECT_WORKFLOW_OPTION},
    {SUBJECT_KEY_OPTION},
    {"limit", CLI_COUNT, "N", "At most this many entries of its history (default 0, for all)", NULL},
    {0},
};

const CliCommand CLI_SHOW = {
    "show", "[ID]", "Show an instance, what it waits for, and its history", OPTIONS, show_instance, NULL, false};
