/* pawl list, count and export: the instances that match. */
#include "api/http/search/lines.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/filter.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

#include <stdio.h>
#include <unistd.h>

#define MATCH_OPTIONS                                                                                                  \
    {FILTER_OPTION}, {"workflow", CLI_TEXT, "NAME", "Only of this workflow", "workflow"},                              \
        {"version", CLI_TEXT, "NAME", "Only of this version", "version"},                                              \
        {"state", CLI_TEXT, "STATE", "running, stuck, paused, completed, failed, killed or cancelled", "state"},       \
        {"key", CLI_TEXT, "KEY", "Only with this key", "key"},                                                         \
    {                                                                                                                  \
        "kind", CLI_TEXT, "KIND", "workflow (default), or task for tasks that run on their own", "kind"                \
    }
#define SOURCE_OPTION "source", CLI_TEXT, "SOURCE", "Who must answer: store, or index for OpenSearch", "source"

static const CliOption LIST_OPTIONS[] = {
    MATCH_OPTIONS,
    {"sort", CLI_TEXT, "FIELD", "In the order of this field, or with a - before it in reverse", "sort"},
    {SOURCE_OPTION},
    {LIMIT_OPTION},
    {CURSOR_OPTION},
    {0},
};

static const TableColumn LIST_COLUMNS[] = {
    {"ID", "id"}, {"WORKFLOW", "workflow"}, {"KEY", "key"}, {"STATE", "state"}, {"STARTED", "startedAt"}, {0},
};

static bool print_list(const Invocation *invocation, GError **error)
{
    if (filter_is_given(invocation) || invocation_value(invocation, "sort") != NULL)
        remote_be_patient(invocation->remote);
    return listing_print(invocation, error);
}

const CliCommand CLI_LIST = {
    .name = "list",
    .summary = "List instances, newest first",
    .options = LIST_OPTIONS,
    .run = print_list,
    .data = &(const CliListing){"/v1/instances", {"instances", LIST_COLUMNS, NULL}},
};

static GString *fetch_counts(const Invocation *invocation, GError **error)
{
    g_autofree char *target = invocation_query(invocation, "/v1/search/counts");
    Fragment counts;
    return remote_get(invocation->remote, target, &counts, error) ? body_from(counts) : NULL;
}

static void present_counts(G_GNUC_UNUSED const Invocation *invocation, Fragment counts)
{
    terminal_print_filled(member_exists(counts, "groups.0") ? "{total} in all" : "{total}", counts);
    for (FragmentWalk walk = fragment_walk(fragment_get(counts, "groups")); fragment_next(&walk);) {
        g_autofree char *field = terminal_fill("{field}", walk.value);
        g_autofree char *plural = g_strconcat("values of ", field, NULL);
        const TableLayout layout = {plural, (const TableColumn[]){{"COUNT", "count"}, {field, "literal"}, {0}}, NULL};
        g_autoptr(Table) table = table_new(&layout);
        table_add_all(table, fragment_get(walk.value, "items"));
        putchar('\n');
        if (!table_print(table))
            terminal_note("no %s", plural);
        else if (member_is_true(walk.value, "more"))
            terminal_note("there are more %s: raise --limit", plural);
    }
}

static bool print_counts(const Invocation *invocation, GError **error)
{
    remote_be_patient(invocation->remote);
    return view_run(&(View){fetch_counts, present_counts}, invocation, error);
}

static const CliOption COUNT_OPTIONS[] = {
    MATCH_OPTIONS,
    {"by", CLI_TEXT, "FIELDS", "Also count by the values of each of these, such as state,input.country", "by"},
    {"limit", CLI_COUNT, "N", "The most frequent N values of each (default 10)", "limit"},
    {SOURCE_OPTION},
    {WATCH_OPTION},
    {0},
};

const CliCommand CLI_COUNT_MATCHES = {
    .name = "count",
    .summary = "Count instances, in all and by the values of fields",
    .options = COUNT_OPTIONS,
    .run = print_counts,
};

/* Only whole lines are written, so an export that breaks off ends with the line that says so. */
typedef struct {
    GString *line;
    bool is_terminal;
    bool has_begun;
    char *cause; /* The server's, if the latest line gave one. */
} Output;

static void write_line(Output *output)
{
    GString *line = output->line;
    g_clear_pointer(&output->cause, g_free);
    if (g_str_has_prefix(line->str, EXPORT_FAILURE))
        output->cause = g_strchomp(g_strdup(line->str + strlen(EXPORT_FAILURE)));
    if (output->is_terminal)
        terminal_print("%s", g_strchomp(line->str));
    else
        fwrite(line->str, 1, line->len, stdout);
    g_string_truncate(line, 0);
}

static bool write_lines(const char *bytes, size_t size, void *context)
{
    Output *output = context;
    const char *end = bytes + size;
    output->has_begun = true;
    for (const char *line_end; (line_end = memchr(bytes, '\n', (size_t)(end - bytes))) != NULL; bytes = line_end + 1) {
        g_string_append_len(output->line, bytes, line_end + 1 - bytes);
        write_line(output);
    }
    g_string_append_len(output->line, bytes, end - bytes);
    return !ferror(stdout);
}

static bool export(const Invocation *invocation, GError **error)
{
    g_autofree char *target = invocation_query(invocation, "/v1/search/export");
    g_autoptr(GString) line = g_string_new(NULL);
    Output output = {.line = line, .is_terminal = isatty(STDOUT_FILENO)};
    g_autoptr(GError) problem = NULL;
    remote_be_patient(invocation->remote);
    bool is_whole = remote_download(invocation->remote, target, write_lines, &output, &problem);
    g_autofree char *cause = output.cause;
    if (is_whole || !terminal_flush(error))
        return is_whole;
    if (!output.has_begun)
        return command_failure(error, "%s", problem->message);
    if (cause == NULL)
        terminal_print(EXPORT_FAILURE "%s", problem->message);
    return command_failure(error, "the export is incomplete: %s", cause != NULL ? cause : problem->message);
}

static const CliOption EXPORT_OPTIONS[] = {
    MATCH_OPTIONS,
    {"format", CLI_TEXT, "FORMAT", "jsonl (default) or csv", "format"},
    {"fields", CLI_TEXT, "FIELDS", "Only these, such as key,state,input.total", "fields"},
    {0},
};

const CliCommand CLI_EXPORT = {
    .name = "export",
    .summary = "Write instances to standard output, as JSON Lines or CSV",
    .options = EXPORT_OPTIONS,
    .run = export,
};
