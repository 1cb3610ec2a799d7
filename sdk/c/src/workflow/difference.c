#include "workflow/difference.h"

#define SHOWN_IN_MESSAGE 200
#define SHOWN_IN_DETAIL 4096
#define NO_STEP "no further step"

static Command command_of(const Item *item)
{
    return (Command){text_string(item->command), text_string(item->name), text_string(item->key),
                     text_string(item->value), text_string(item->target)};
}

bool is_same_command(const Item *recorded, const Command *asked)
{
    Command was = command_of(recorded);
    return g_strcmp0(was.kind, asked->kind) == 0 && g_strcmp0(was.name, asked->name) == 0 &&
           g_strcmp0(was.key, asked->key) == 0 && g_strcmp0(was.value, asked->value) == 0 &&
           g_strcmp0(was.target, asked->target) == 0;
}

static const char *value_of(const Command *command)
{
    return command == NULL || command->value == NULL ? "" : command->value;
}

/* Shows its value around the place where that first differs from the other's. */
static char *describe(const Command *command, const Command *other, size_t length)
{
    if (command == NULL)
        return NULL;
    const char *value = value_of(command);
    size_t same = 0;
    while (value[same] != '\0' && value[same] == value_of(other)[same])
        same++;
    size_t from = same < length ? 0 : same - length / 2;
    size_t size = strnlen(value + from, length);
    g_autofree char *part = g_utf8_make_valid(value + from, (gssize)size);
    g_autofree char *shown = g_strconcat(from > 0 ? "…" : "", part, value[from + size] != '\0' ? "…" : "", NULL);
    GString *words = g_string_new(command->kind);
    if (command->name != NULL)
        g_string_append_printf(words, " %s(%s)", command->name, shown);
    else if (*shown != '\0')
        g_string_append_printf(words, " %s", shown);
    if (command->target != NULL)
        g_string_append_printf(words, " to %s", command->target);
    if (command->key != NULL)
        g_string_append_printf(words, " with key %s", command->key);
    return g_string_free(words, FALSE);
}

/* Without inputs or keys: incidents are grouped by their first line, and all instances of one change belong together.
 */
static char *outline(const Command *command)
{
    static const char *const OUTLINES[][2] = {
        {"wait", "a wait"},
        {"cancel", "the cancelling of a step"},
        {"complete", "the end of the workflow"},
        {"fail", "the failure of the workflow"},
        {"cancelled", "the end of the workflow by its cancellation"},
        {"continue", "the continuation as new"},
        {"requestCancel", "the cancelling of an instance"},
    };
    if (command == NULL)
        return g_strdup(NO_STEP);
    for (size_t i = 0; i < G_N_ELEMENTS(OUTLINES); i++)
        if (g_strcmp0(command->kind, OUTLINES[i][0]) == 0)
            return g_strdup(OUTLINES[i][1]);
    return g_strjoin(" ", command->kind, command->name, NULL);
}

static char *contrast(const Command *recorded, const Command *asked)
{
    g_autofree char *before = outline(recorded);
    g_autofree char *now = outline(asked);
    if (strcmp(before, now) != 0)
        return g_strdup_printf("the history has %s, but the code asked for %s", before, now);
    bool is_input = strcmp(value_of(recorded), value_of(asked)) != 0;
    return g_strdup_printf("the history has %s, and the code asked for it with a different %s", before,
                           is_input ? "input" : "key or target");
}

void fail_as_modified(pawl_workflow *workflow, const Item *item, const Command *asked)
{
    Command was = item != NULL ? command_of(item) : (Command){0};
    const Command *recorded = item != NULL ? &was : NULL;
    g_autofree char *cause = contrast(recorded, asked);
    g_autofree char *before = describe(recorded, asked, SHOWN_IN_MESSAGE);
    g_autofree char *now = describe(asked, recorded, SHOWN_IN_MESSAGE);
    g_autofree char *all_before = describe(recorded, asked, SHOWN_IN_DETAIL);
    g_autofree char *all_now = describe(asked, recorded, SHOWN_IN_DETAIL);
    execution_fail(
        workflow,
        g_strdup_printf("Workflow %s has changed: at step %" PRId64 " %s.\nRecorded: %s\nAsked for: %s\n"
                        "Restore the old code, or list it before the new code in the `versions` of its "
                        "pawl_workflow_definition, then retry.",
                        workflow->version->name, workflow->next_step, cause, before != NULL ? before : NO_STEP,
                        now != NULL ? now : NO_STEP),
        json_pack("{sI ss? ss?}", "step", (json_int_t)workflow->next_step, "recorded", all_before, "asked", all_now));
}

void fail_as_unmatched(pawl_workflow *closest, const Text *build)
{
    const Definition *definition = closest->definition;
    Failure *failure = &closest->failure;
    json_t *versions = json_array();
    GString *message = g_string_new(NULL);
    g_string_printf(message, "An instance of %s began before there were versions, ran on %s%s and fits none of ",
                    definition->name, build != NULL ? "build " : "a build with no label",
                    build != NULL ? build->data : "");
    for (size_t i = 0; i < definition->version_count; i++) {
        json_array_append_new(versions, json_string(definition->versions[i].name));
        g_string_append_printf(message, "%s%s", i > 0 ? ", " : "", definition->versions[i].name);
    }
    const char *commands = strchr(failure->message, '\n');
    g_string_append_printf(message,
                           ".\n%s fits furthest, to step %" PRId64 ".%.*s\nAdd that build's code to the `versions` of "
                           "its pawl_workflow_definition, before the last, then retry.",
                           closest->version->name, closest->next_step, (int)(strrchr(commands, '\n') - commands),
                           commands);
    g_free(failure->message);
    failure->message = g_string_free(message, FALSE);
    json_object_set_new(failure->difference, "versions", versions);
    json_object_set_new(failure->difference, "recordedBy", json_pack("s?", text_string(build)));
}
