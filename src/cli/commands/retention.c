/* pawl retention, retention set, retention clear and erase. */
#include "base/limits.h"
#include "cli/client/subject.h"
#include "cli/client/workflow.h"
#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/failure.h"
#include "cli/moment.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

#define PATH "/v1/retention"

static char *remark_on_rule(Fragment rule)
{
    g_autofree char *span = span_format(member_integer(rule, "keep"));
    bool is_forever = !member_exists(rule, "keep");
    g_autofree char *source = member_is_text(rule, "source", "model")
                                  ? terminal_fill(" (historyTimeToLive of version {version})", rule)
                                  : NULL;
    return g_strconcat(is_forever ? "for ever" : span,
                       !is_forever && member_is_true(rule, "archive") ? ", then archived" : "",
                       member_exists(rule, "workflow") ? source : " (all others)", NULL);
}

static bool list_rules(const Invocation *invocation, GError **error)
{
    static const TableColumn COLUMNS[] = {{"WORKFLOW", "workflow"}, {"KEPT", REMARK}, {0}};
    Fragment answer;
    if (!remote_get(invocation->remote, PATH, &answer, error))
        return false;
    if (invocation->json) {
        terminal_print_json(answer);
        return true;
    }
    g_autoptr(Table) table = table_new(&(TableLayout){"rules", COLUMNS, remark_on_rule});
    table_add_all(table, fragment_get(answer, "items"));
    if (!table_print(table))
        terminal_note("there is no rule, so all instances are kept");
    g_autofree char *problem = terminal_fill("{problem}", answer);
    if (member_exists(answer, "problem"))
        terminal_note("warning: what is due is not being removed: %s", problem);
    return true;
}

const CliCommand CLI_RETENTION = {
    .name = "retention",
    .summary = "List how long finished instances are kept",
    .options = (const CliOption[]){{0}},
    .run = list_rules,
};

static char *describe_due(Fragment answer)
{
    int64_t due = member_integer(answer, "due");
    return g_strdup_printf("remove %" PRId64 " finished instance%s now, and others as they fall due", due,
                           plural_s(due));
}

/* A dry run has a `body`, or else a parameter. */
static bool call(const Invocation *invocation, const GString *body, bool is_dry_run, Fragment *answer, GError **error)
{
    if (body != NULL) {
        g_autoptr(GString) whole = body_from(body_fragment(body));
        body_add_json(whole, "dryRun", is_dry_run ? "true" : NULL);
        return remote_call(invocation->remote, "PUT", PATH, whole->str, answer, error);
    }
    g_autoptr(GString) target = g_string_new(PATH);
    query_add(target, "workflow", invocation_value(invocation, "workflow"));
    query_add(target, "dryRun", is_dry_run ? "true" : NULL);
    return remote_call(invocation->remote, "DELETE", target->str, NULL, answer, error);
}

/* One that sets no time needs consent only if it leaves instances to a rule under which they are due. */
static bool change_rule(const Invocation *invocation, const GString *body, bool sets_time, GError **error)
{
    Fragment answer;
    bool is_dry_run = invocation_value(invocation, "dry-run") != NULL;
    if (!call(invocation, body, true, &answer, error))
        return false;
    bool removes = sets_time || member_integer(answer, "due") > 0;
    g_autofree char *effect = removes ? describe_due(answer) : g_strdup("remove nothing now");
    if (!is_dry_run &&
        ((removes && !consent_ask(invocation, effect, error)) || !call(invocation, body, false, &answer, error)))
        return false;
    if (invocation->json)
        terminal_print_json(answer);
    else if (is_dry_run)
        terminal_print("This would %s. Nothing was changed", effect);
    else
        terminal_print("The rule is %s", body != NULL ? "set" : "cleared");
    return true;
}

static bool set_rule(const Invocation *invocation, GError **error)
{
    int64_t keep = 0;
    bool is_forever = g_str_equal(invocation->argument, "forever");
    if (!is_forever && !span_read(invocation->argument, &keep))
        return usage_failure(error, "\"%s\" is not a span such as 30d or 12h, nor \"forever\"", invocation->argument);
    g_autoptr(GString) body = g_string_new("{}");
    g_autofree char *milliseconds = g_strdup_printf("%" PRId64, keep);
    body_add_text(body, "workflow", invocation_value(invocation, "workflow"));
    body_add_json(body, "keep", is_forever ? "null" : milliseconds);
    body_add_json(body, "archive", invocation_value(invocation, "archive"));
    return workflow_warn_if_unknown(invocation->remote, invocation_value(invocation, "workflow"), error) &&
           change_rule(invocation, body, !is_forever, error);
}

static bool clear_rule(const Invocation *invocation, GError **error)
{
    return change_rule(invocation, NULL, false, error);
}

#define WORKFLOW_OPTION "workflow", CLI_TEXT, "NAME", "For this workflow or task, and not for the namespace", NULL

const CliCommand CLI_RETENTION_SET = {
    .name = "retention set",
    .argument = "SPAN",
    .summary = "Keep finished instances for a span such as 30d, or \"forever\"",
    .options = (const CliOption[]){{WORKFLOW_OPTION},
                                   {"archive", CLI_FLAG, NULL, "Write each to the server's --archive first", NULL},
                                   {DRY_RUN_OPTION},
                                   {YES_OPTION},
                                   {0}},
    .run = set_rule,
};

const CliCommand CLI_RETENTION_CLEAR = {
    .name = "retention clear",
    .summary = "Take a retention rule back",
    .options = (const CliOption[]){{WORKFLOW_OPTION}, {DRY_RUN_OPTION}, {YES_OPTION}, {0}},
    .run = clear_rule,
};

static bool erase(const Invocation *invocation, GError **error)
{
    Fragment answer;
    g_autofree char *path = subject_path_of_id(invocation->argument, error);
    if (path == NULL || !remote_call(invocation->remote, "DELETE", path, NULL, &answer, error))
        return false;
    g_autoptr(GString) erased = g_string_new("{}");
    body_add_text(erased, "id", invocation->argument);
    if (invocation->json)
        terminal_print_json(body_fragment(erased));
    else
        terminal_print("%s is erased", invocation->argument);
    return true;
}

const CliCommand CLI_ERASE = {
    .name = "erase",
    .argument = "ID",
    .summary = "Remove a finished instance and its history for good",
    .options = (const CliOption[]){{0}},
    .run = erase,
};
