#include "cli/commands.h"
#include "cli/pages.h"
#include "cli/subject.h"
#include "cli/terminal.h"

#include <stdio.h>

typedef struct {
    const char *label;
    const char *member;
} Fact;

static const Fact INSTANCE_FACTS[] = {
    {"Id", "id"},         {"Workflow", "workflow"}, {"Version", "version"},   {"Key", "key"},
    {"Parent", "parent"}, {"State", "state"},       {"Started", "startedAt"}, {"Finished", "finishedAt"},
    {"Input", "input"},   {"Result", "result"},     {"Error", "error"},       {0},
};

static const Fact INCIDENT_FACTS[] = {
    {"Incident", "kind"}, {"Message", "message"}, {"Step", "step"},
    {"Name", "name"},     {"Raised", "raisedAt"}, {"Agent", "agent"},
    {"Group", "group"},   {"Detail", "detail"},   {0},
};

static const TableColumn WAITING_COLUMNS[] = {
    {"WAITING FOR", "type"}, {"STEP", "step"}, {"NAME", "name"}, {"DETAILS", OTHER_MEMBERS}, {0},
};

static const TableColumn HISTORY_COLUMNS[] = {
    {"TIME", "time"}, {"HISTORY", "type"}, {"STEP", "step"}, {"NAME", "name"}, {"DETAILS", OTHER_MEMBERS}, {0},
};

static void print_facts(const Fact *facts, Fragment object)
{
    for (const Fact *fact = facts; fact->label != NULL; fact++) {
        g_autofree char *sentence = g_strdup_printf("%-9s {%s}", fact->label, fact->member);
        if (!fragment_is_null(fragment_get(object, fact->member)))
            terminal_print_filled(sentence, object);
    }
}

static void print_incident(Fragment incident)
{
    print_facts(INCIDENT_FACTS, incident);
    g_autofree char *stack = fragment_text(incident, "stack");
    g_auto(GStrv) lines = g_strsplit(stack != NULL ? stack : "", "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        terminal_print("%-9s %s", line == lines ? "Stack" : "", *line);
}

static void print_instance(Fragment instance)
{
    print_facts(INSTANCE_FACTS, instance);
    putchar('\n');
    for (FragmentWalk walk = fragment_walk(fragment_get(instance, "incidents")); fragment_next(&walk);) {
        print_incident(walk.value);
        putchar('\n');
    }
    g_autoptr(Table) waiting = table_new(WAITING_COLUMNS);
    for (FragmentWalk walk = fragment_walk(fragment_get(instance, "waitingFor")); fragment_next(&walk);)
        table_add(waiting, walk.value);
    if (table_print(waiting))
        putchar('\n');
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
        return pages_print_table(&history, invocation->remote, HISTORY_COLUMNS, "history entries", error);
    }
    g_autoptr(GString) whole = g_string_new_len(instance.text, (gssize)instance.size);
    if (!pages_add_to_object(&history, invocation->remote, whole, "history", error))
        return false;
    terminal_print_json((Fragment){whole->str, whole->len});
    return true;
}

static const CliOption OPTIONS[] = {
    {SUBJECT_WORKFLOW_OPTION},
    {SUBJECT_KEY_OPTION},
    {"limit", CLI_COUNT, "N", "At most this many entries of its history (default 0, for all)", NULL},
    {0},
};

const CliCommand CLI_SHOW = {"show",  "[ID]",        "Show an instance, what it waits for, and its history",
                             OPTIONS, show_instance, NULL};
