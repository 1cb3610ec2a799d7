#include "model_text.h"

#include "unit.h"

#include <string.h>

void reading_clear(Reading *reading)
{
    g_clear_pointer(&reading->models, g_ptr_array_unref);
    g_array_unref(reading->problems);
    g_array_unref(reading->warnings);
}

static const Text *find_script(void *context, const char *name)
{
    return strcmp(name, "sum.js") == 0 ? context : NULL;
}

Reading reading_of_file(const char *file)
{
    g_autoptr(Text) bytes = text_from(file);
    g_autoptr(Text) script = text_from("\uFEFF1 + 2");
    Reading reading = {.problems = problems_new(), .warnings = problems_new()};
    reading.models = models_read("test.bpmn", bytes, find_script, script, reading.problems, reading.warnings);
    reading.model = count_of(reading.models) == 0 ? NULL : reading.models->pdata[0];
    return reading;
}

Reading reading_of_definitions(const char *content)
{
    g_autofree char *file = g_strconcat("<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' "
                                        "xmlns:c='http://camunda.org/schema/1.0/bpmn' targetNamespace='urn:test'>",
                                        content, "</definitions>", NULL);
    return reading_of_file(file);
}

Reading reading_of_process(const char *content)
{
    g_autofree char *definitions = g_strconcat("<process id='p' isExecutable='true'>", content, "</process>",
                                               "<message id='paid' name='PAID'/><signal id='alarm' name='ALARM'/>"
                                               "<error id='broken' errorCode='BROKEN' c:errorMessage='${why}'/>"
                                               "<escalation id='late' escalationCode='LATE'/>",
                                               NULL);
    return reading_of_definitions(definitions);
}

Reading reading_accepted(const char *content)
{
    Reading reading = reading_of_process(content);
    if (reading.model == NULL)
        fail_msg("Refused: %s", g_array_index(reading.problems, Problem, 0).reason);
    return reading;
}

const Node *reading_node(const Reading *reading, const char *id)
{
    g_autoptr(Text) key = text_from(id);
    const Node *node = model_node(reading->model, key);
    assert_non_null(node);
    return node;
}

void assert_finding(const GArray *findings, const char *element, const char *phrase)
{
    for (guint i = 0; i < findings->len; i++) {
        const Problem *problem = &g_array_index(findings, Problem, i);
        if (g_strcmp0(problem->element, element) == 0 && strstr(problem->reason, phrase) != NULL)
            return;
    }
    for (guint i = 0; i < findings->len; i++) {
        const Problem *problem = &g_array_index(findings, Problem, i);
        print_error("%s: %s\n", problem->element, problem->reason);
    }
    fail_msg("Nothing at %s says: %s", element, phrase);
}
