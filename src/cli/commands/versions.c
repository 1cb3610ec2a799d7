/* pawl versions: which code is still needed, and which is safe to delete. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/listing.h"

typedef struct {
    const char *wanted; /* NULL for every workflow */
    bool is_found;
    GString *rows;
} Collection;

static void collect_versions(Fragment workflow, void *context)
{
    Collection *collection = context;
    if (collection->wanted != NULL && !member_is_text(workflow, "name", collection->wanted))
        return;
    collection->is_found = true;
    g_autofree char *name = fragment_text(workflow, "name");
    for (FragmentWalk walk = fragment_walk(fragment_get(workflow, "versions")); fragment_next(&walk);) {
        g_autoptr(GString) row = body_from(walk.value);
        body_add_text(row, "workflow", name);
        body_add_json(row, "bpmn", member_is_true(workflow, "bpmn") ? "true" : NULL);
        array_add(collection->rows, body_fragment(row));
    }
}

static GString *fetch_versions(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) rows = g_string_new("[]");
    Collection collection = {invocation->argument, false, rows};
    g_auto(Pages) pages = {.target = "/v1/workflows"};
    if (!pages_visit(&pages, invocation->remote, collect_versions, &collection, error))
        return NULL;
    if (collection.wanted != NULL && !collection.is_found) {
        command_failure(error, "no workflow \"%s\" has instances or agents", collection.wanted);
        return NULL;
    }
    GString *list = g_string_new("{}");
    body_add_json(list, "items", rows->str);
    body_add_json(list, "next", "null");
    return list;
}

static const char *verdict(Fragment row)
{
    if (member_is_true(row, "safeToDelete"))
        return "safe to delete";
    if (member_is_true(row, "current"))
        return "current: new instances take it";
    if (member_integer(row, "open") == 0)
        return "keep: instances that began before there were versions may take it";
    return "keep: open instances need it";
}

static char *remark_on_version(Fragment row)
{
    bool is_open = member_integer(row, "open") > 0;
    if (!member_exists(row, "version"))
        return g_strdup(is_open ? "no turn taken yet: these will take the current version"
                                : "ended before a first turn");
    g_autofree char *workflow = fragment_text(row, "workflow");
    bool predates = member_is_text(row, "version", workflow) && !member_is_true(row, "current");
    bool is_stranded = is_open && member_integer(row, "agents") == 0 && !member_is_true(row, "bpmn");
    return g_strconcat(verdict(row), predates ? " (the code from before there were versions)" : "",
                       is_stranded ? ". No connected agent has it" : "", NULL);
}

static const TableColumn COLUMNS[] = {
    {"WORKFLOW", "workflow"},
    {"VERSION", "version"},
    {"OPEN", "open"},
    {"STUCK", "counts.stuck"},
    {"AGENTS", "agents"},
    {"STATUS", REMARK},
    {0},
};

static void present_versions(const Invocation *invocation G_GNUC_UNUSED, Fragment list)
{
    listing_present(&(TableLayout){"versions", COLUMNS, remark_on_version}, list, "items");
}

static bool print_versions(const Invocation *invocation, GError **error)
{
    return view_run(&(View){fetch_versions, present_versions}, invocation, error);
}

const CliCommand CLI_VERSIONS = {
    .name = "versions",
    .argument = "[WORKFLOW]",
    .summary = "List workflows' versions, and which are safe to delete",
    .options = (const CliOption[]){{WATCH_OPTION}, {0}},
    .run = print_versions,
};
