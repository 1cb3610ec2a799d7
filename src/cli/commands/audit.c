/* pawl audit. */
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/moment.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

#include "base/times.h"
#include "cli/failure.h"

static char *remark_on_entry(Fragment entry)
{
    g_autoptr(GString) template = g_string_new(member_exists(entry, "tokenId") ? "" : " anonymous");
    for (FragmentWalk detail = fragment_walk(fragment_get(entry, "details")); fragment_next(&detail);) {
        g_autofree char *name = fragment_text(detail.name, NULL);
        g_string_append_printf(template, " %s={details.%s}", name, name);
    }
    return terminal_fill(g_strchug(template->str), entry);
}

static const TableColumn COLUMNS[] = {
    {"TIME", "time"},     {"TOKEN", "tokenId"}, {"NAME", "tokenName"},  {"FROM", "peer"},    {"NAMESPACE", "namespace"},
    {"ACTION", "action"}, {"TARGET", "target"}, {"OUTCOME", "outcome"}, {"DETAILS", REMARK}, {0},
};

/* A span counts back from now. */
static bool resolve_time(const Invocation *invocation, const char *option, GError **error)
{
    const char *given = invocation_value(invocation, option);
    int64_t span = 0;
    if (given == NULL)
        return true;
    int64_t now = g_get_real_time() / 1000;
    char *time = span_read(given, &span) ? g_strdup(time_format(MAX(now - span, 0)).text) : moment_read(given, NULL);
    if (time == NULL)
        return usage_failure(
            error, "--%s takes a span back from now such as 90m or 3d, or a time such as 2030-01-31T08:00:00Z", option);
    g_hash_table_insert(invocation->values, (char *)option, time);
    return true;
}

static bool print_entries(const Invocation *invocation, GError **error)
{
    return resolve_time(invocation, "since", error) && resolve_time(invocation, "until", error) &&
           listing_print(invocation, error);
}

static const CliOption OPTIONS[] = {
    {"action", CLI_TEXT, "ACTION", "Only this, such as instance.kill, or all that begin so, such as instance",
     "action"},
    {"by", CLI_TEXT, "ID|NAME", "Only what the token with this id or name has done", "token"},
    {"target", CLI_TEXT, "ID", "Only what was done to this", "target"},
    {"outcome", CLI_TEXT, "OUTCOME", "ok, unknown, or an error's code such as forbidden", "outcome"},
    {"since", CLI_TEXT, "TIME", "From this time on, or from a span such as 2h ago", "since"},
    {"until", CLI_TEXT, "TIME", "Before this time, or before a span ago", "until"},
    {"all", CLI_FLAG, NULL, "Of every namespace that your token is for", "all"},
    {LIMIT_OPTION},
    {CURSOR_OPTION},
    {0},
};

const CliCommand CLI_AUDIT = {
    .name = "audit",
    .summary = "List who has done what, the newest first",
    .options = OPTIONS,
    .run = print_entries,
    .data = &(const CliListing){"/v1/audit", {"entries", COLUMNS, remark_on_entry}},
};
