/* Serves the chain of ../../lib/languages.js. */
#include <pawl.h>
#include <stdio.h>

static json_t *step(pawl_task *task, json_t *input)
{
    return json_is_integer(input) ? json_integer(json_integer_value(input) + 1) : pawl_task_fail(task, "not a number");
}

static json_t *chain(pawl_workflow *workflow, json_t *input)
{
    json_t *value = json_incref(json_object_get(input, "value"));
    for (json_int_t left = json_integer_value(json_object_get(input, "steps")); left > 0 && value != NULL; left--)
        value = pawl_execute_task(workflow, "step", value, NULL);
    return value;
}

int main(void)
{
    pawl_error *error = NULL;
    pawl_agent *agent = pawl_agent_new(&(pawl_agent_options){.concurrency = 1000, .stops_on_signals = true}, &error);
    if (agent != NULL) {
        pawl_agent_add_task(agent, &(pawl_task_definition){.name = "step", .function = step});
        pawl_agent_add_workflow(agent, &(pawl_workflow_definition){.name = "chain", .function = chain});
        pawl_agent_run(agent, &error);
        pawl_agent_free(agent);
    }
    if (error != NULL)
        (void)fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
