/* pawl agents: who can do the work. */
#include "cli/commands.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

static const CliOption OPTIONS[] = {{WATCH_OPTION}, {LIMIT_OPTION}, {CURSOR_OPTION}, {0}};

static void append_names(GString *line, const char *opening, Fragment names, const char *closing)
{
    size_t count = 0;
    for (FragmentWalk walk = fragment_walk(names); fragment_next(&walk);) {
        g_string_append(line, count++ == 0 ? opening : ", ");
        terminal_append_value(line, walk.value, SIZE_MAX);
    }
    g_string_append(line, count > 0 ? closing : "");
}

static char *describe_offer(Fragment agent)
{
    GString *line = g_string_new(member_is_true(agent, "idle")       ? "(drained and idle) "
                                 : member_is_true(agent, "draining") ? "(draining) "
                                                                     : "");
    const char *separator = "";
    for (FragmentWalk walk = fragment_walk(fragment_get(agent, "workflows")); fragment_next(&walk); separator = "; ") {
        g_string_append(line, separator);
        terminal_append_value(line, walk.name, SIZE_MAX);
        g_autofree char *name = fragment_text(walk.name, NULL);
        if (member_exists(walk.value, "1") || !member_is_text(walk.value, "0", name))
            append_names(line, " [", walk.value, "]");
    }
    g_autofree char *opening = g_strconcat(separator, "tasks: ", NULL);
    append_names(line, opening, fragment_get(agent, "tasks"), "");
    if (member_exists(agent, "queues.1") || !member_is_text(agent, "queues.0", "default"))
        append_names(line, "; queues: ", fragment_get(agent, "queues"), "");
    return g_string_free(line, false);
}

static const TableColumn AGENT_COLUMNS[] = {
    {"AGENT", "id"},        {"NAME", "name"},   {"BUILD", "build"},
    {"RUNNING", "running"}, {"FREE", "free"},   {"CONNECTED", "connectedAt"},
    {"NODE", "nodeUrl"},    {"SERVES", REMARK}, {0},
};

const CliCommand CLI_AGENTS = {
    .name = "agents",
    .summary = "List the connected agents, and what each serves",
    .options = OPTIONS,
    .run = listing_print,
    .data = &(const CliListing){"/v1/agents", {"agents", AGENT_COLUMNS, describe_offer}},
};
