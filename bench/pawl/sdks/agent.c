/* Serves the workflows of workflows.cjs. Given a number, it is that many agents, each with connections of its own. */
#include <glib.h>
#include <pawl.h>
#include <stdio.h>
#include <stdlib.h>

typedef pawl_step Begin(pawl_workflow *workflow, const char *name, json_t *input, const pawl_start_options *options);

static json_t *line_of(json_int_t i)
{
    return json_pack("{so sI sI}", "sku", json_sprintf("SKU-%" JSON_INTEGER_FORMAT, i * 7919 % 100003), "quantity",
                     1 + i % 7, "cents", 100 + i * 31 % 9973);
}

static json_int_t price_of(const json_t *line)
{
    return json_integer_value(json_object_get(line, "quantity")) * json_integer_value(json_object_get(line, "cents"));
}

static json_t *price(G_GNUC_UNUSED pawl_task *task, json_t *line)
{
    return json_integer(price_of(line));
}

static json_t *line(pawl_workflow *workflow, json_t *item)
{
    return pawl_execute_task(workflow, "price", json_incref(item), NULL);
}

static json_t *sequence(pawl_workflow *workflow, json_t *count)
{
    json_int_t total = 0;
    for (json_int_t i = 0; i < json_integer_value(count) && pawl_pending(workflow) == NULL; i++) {
        json_auto_t *cents = pawl_execute_task(workflow, "price", line_of(i), NULL);
        total += json_integer_value(cents);
    }
    return json_integer(total);
}

static json_t *all_of(pawl_workflow *workflow, Begin *begin, const char *job, size_t count)
{
    pawl_step *steps = pawl_alloc(workflow, count * sizeof(pawl_step));
    for (size_t i = 0; i < count; i++)
        steps[i] = begin(workflow, job, line_of((json_int_t)i), NULL);
    json_auto_t *prices = pawl_await_all(workflow, steps, count);
    json_int_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += json_integer_value(json_array_get(prices, i));
    return json_integer(total);
}

static json_t *fanout(pawl_workflow *workflow, json_t *count)
{
    return all_of(workflow, pawl_begin_task, "price", (size_t)json_integer_value(count));
}

static json_t *children(pawl_workflow *workflow, json_t *count)
{
    return all_of(workflow, pawl_begin_child, "line", (size_t)json_integer_value(count));
}

static json_t *events(pawl_workflow *workflow, json_t *count)
{
    json_int_t total = 0;
    for (json_int_t i = 0; i < json_integer_value(count) && pawl_pending(workflow) == NULL; i++) {
        json_auto_t *event = pawl_wait_for_event(workflow, "line", 0);
        total += price_of(json_object_get(event, "data"));
    }
    return json_integer(total);
}

static json_t *give(G_GNUC_UNUSED pawl_workflow *workflow, G_GNUC_UNUSED json_t *input, void *value)
{
    return json_incref(value);
}

static json_t *held(pawl_workflow *workflow, json_t *count)
{
    json_auto_t *total = sequence(workflow, count);
    pawl_on_query(workflow, "total", give, total);
    return pawl_wait_for_event(workflow, "end", 0);
}

static json_t *repeat(G_GNUC_UNUSED pawl_task *task, json_t *value)
{
    return json_incref(value);
}

static json_t *echo(pawl_workflow *workflow, json_t *value)
{
    return pawl_execute_task(workflow, "repeat", json_incref(value), NULL);
}

/* It returns only by ending the process. */
static void *serve(G_GNUC_UNUSED void *unused)
{
    static const pawl_version WORKFLOWS[] = {{"line", line},     {"sequence", sequence}, {"fanout", fanout},
                                             {"events", events}, {"children", children}, {"held", held},
                                             {"echo", echo}};
    pawl_error *error = NULL;
    pawl_agent *agent = pawl_agent_new(&(pawl_agent_options){.concurrency = 1000}, &error);
    if (agent != NULL) {
        pawl_agent_add_task(agent, &(pawl_task_definition){.name = "price", .function = price});
        pawl_agent_add_task(agent, &(pawl_task_definition){.name = "repeat", .function = repeat});
        for (const pawl_version *each = WORKFLOWS; each < WORKFLOWS + G_N_ELEMENTS(WORKFLOWS); each++)
            pawl_agent_add_workflow(agent, &(pawl_workflow_definition){.name = each->name, .function = each->function});
        pawl_agent_run(agent, &error);
    }
    (void)fprintf(stderr, "%s\n", error != NULL ? error->message : "stopped");
    _Exit(EXIT_FAILURE);
}

int main(int count, char **arguments)
{
    for (long others = count > 1 ? strtol(arguments[1], NULL, 10) - 1 : 0; others > 0; others--)
        g_thread_unref(g_thread_new("agent", serve, NULL));
    serve(NULL);
}
