/* Models and decisions: deployed, and then run. */
#include "play.h"
#include "values.h"

#include "base/containers.h"

#define DEFINITIONS_RUN_MAX 3

static void run_file(Text *file)
{
    g_autoptr(Catalog) catalog = play_deploy("a.bpmn", file);
    if (catalog == NULL)
        return;
    text_unref(xml_to_utf8(file));
    const GPtrArray *processes = catalog_definitions(catalog, DEFINITION_PROCESS);
    for (guint i = 0; i < MIN(processes->len, DEFINITIONS_RUN_MAX); i++) {
        g_array_unref(definition_jobs(processes->pdata[i]));
        play_process(catalog, processes->pdata[i], NULL);
    }
}

/* Only what is inside one process, so that more mutations fall on that. */
static void run_process(Text *content)
{
    g_autoptr(Text) file = text_printf(
        "<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' xmlns:c='http://camunda.org/schema/1.0/bpmn' "
        "targetNamespace='urn:test'><process id='p' isExecutable='true'>%s</process><message id='paid' name='PAID'/>"
        "<signal id='alarm' name='ALARM'/><error id='broken' errorCode='BROKEN'/>"
        "<escalation id='late' escalationCode='LATE'/></definitions>",
        content->data);
    run_file(file);
}

static void run_decisions(Text *file)
{
    g_autoptr(Catalog) catalog = play_deploy("a.dmn", file);
    const GPtrArray *decisions = catalog == NULL ? NULL : catalog_definitions(catalog, DEFINITION_DECISION);
    g_autoptr(GArray) variables = sample_variables();
    for (guint i = 0; i < MIN(count_of(decisions), DEFINITIONS_RUN_MAX); i++) {
        PlainScope plain = plain_scope(variables, NOW);
        GError *error = NULL;
        g_autoptr(GPtrArray) rows = dmn_evaluate(((Definition *)decisions->pdata[i])->decision, &plain.scope, &error);
        check_outcome(rows != NULL, &error);
        for (int mapping = MAP_RESULT_LIST; rows != NULL && mapping <= MAP_COLLECT_ENTRIES; mapping++)
            check_result(dmn_map_result(rows, (ResultMapping)mapping, &error), &error);
        text_unref(plain.scope.thrown_code);
        text_unref(plain.scope.thrown_message);
    }
}

const FuzzTarget bpmn_target = {"bpmn",
                                (const Parser[]){{'b', run_file}, {'p', run_process}, {'d', run_decisions}, {0}}, NULL};
