#include "workflow/handlers.h"

#include "connection/fields.h"
#include "errors.h"
#include "values/encoding.h"

typedef struct {
    char *name;
    bool is_update;
    pawl_handler *check;
    pawl_handler *run;
    void *data;
} Handler;

struct Handlers {
    GArray *list;
    GHashTable *seen; /* The refs of updates. */
    GArray *waiting;  /* A restart can hand an update over again before the code has got to its handler. */
};

static Handlers *handlers_of(pawl_workflow *workflow)
{
    if (workflow->handlers == NULL) {
        workflow->handlers = g_new(Handlers, 1);
        *workflow->handlers =
            (Handlers){g_array_new(FALSE, FALSE, sizeof(Handler)), g_hash_table_new(NULL, NULL), items_new()};
    }
    return workflow->handlers;
}

void handlers_free(Handlers *handlers)
{
    if (handlers == NULL)
        return;
    for (size_t i = 0; i < handlers->list->len; i++)
        g_free(g_array_index(handlers->list, Handler, i).name);
    g_array_unref(handlers->list);
    g_hash_table_destroy(handlers->seen);
    g_array_unref(handlers->waiting);
    g_free(handlers);
}

static Handler *find(pawl_workflow *workflow, bool is_update, const char *name)
{
    GArray *list = handlers_of(workflow)->list;
    for (size_t i = 0; i < list->len; i++) {
        Handler *handler = &g_array_index(list, Handler, i);
        if (handler->is_update == is_update && g_strcmp0(handler->name, name) == 0)
            return handler;
    }
    return NULL;
}

/* Without a function to run, it removes the one of that name. */
static void define(pawl_workflow *workflow, const char *name, Handler handler)
{
    if (workflow->is_in_handler) {
        invalid(&workflow->pending, "The handler of a query or an update cannot define others");
        return;
    }
    if (!check_name(name, "The name of a query or an update", &workflow->pending))
        return;
    Handler *before = find(workflow, handler.is_update, name);
    GArray *list = workflow->handlers->list;
    if (before != NULL) {
        g_free(before->name);
        g_array_remove_index(list, before - &g_array_index(list, Handler, 0));
    }
    if (handler.run != NULL) {
        handler.name = g_strdup(name);
        g_array_append_val(list, handler);
    }
}

void pawl_on_query(pawl_workflow *workflow, const char *name, pawl_handler *handler, void *data)
{
    define(workflow, name, (Handler){.run = handler, .data = data});
}

void pawl_on_update(pawl_workflow *workflow, const char *name, pawl_handler *check, pawl_handler *handler, void *data)
{
    define(workflow, name, (Handler){.is_update = true, .check = check, .run = handler, .data = data});
}

/* The function is blocked, so it has no error pending, and must find none when it goes on. A check has no `result`. */
static pawl_error *call(pawl_workflow *workflow, const Handler *handler, pawl_handler *function, const Text *input,
                        Text **result)
{
    pawl_error *caught = g_steal_pointer(&workflow->caught);
    workflow->is_in_handler = true;
    json_auto_t *value = decode(input, (Subject){"the input", handler->name}, &workflow->pending);
    json_t *returned = value == NULL ? NULL : function(workflow, value, handler->data);
    workflow->is_in_handler = false;
    pawl_error_free(workflow->caught);
    workflow->caught = caught;
    pawl_error *error = g_steal_pointer(&workflow->pending);
    if (error == NULL && result != NULL)
        encode(returned, (Subject){"the result", handler->name}, result, &error);
    else
        json_decref(returned);
    return error;
}

bool handlers_have_seen(const Handlers *handlers, int64_t ref)
{
    return handlers != NULL && g_hash_table_contains(handlers->seen, GSIZE_TO_POINTER(ref));
}

void handlers_take_update(pawl_workflow *workflow, const Item *update)
{
    Handlers *handlers = handlers_of(workflow);
    /* One that is being accepted has no ref yet. */
    if (update->ref != 0)
        g_hash_table_add(handlers->seen, GSIZE_TO_POINTER(update->ref));
    Item copy = item_copy(update);
    g_array_append_val(handlers->waiting, copy);
}

static void run_update(pawl_workflow *workflow, const Handler *handler, const Item *update)
{
    Turn *turn = workflow->turn;
    g_autoptr(Text) value = NULL;
    g_autoptr(pawl_error) error = call(workflow, handler, handler->run, update->value, &value);
    g_autoptr(pawl_error) fault = NULL;
    if (error != NULL && error->kind == PAWL_FAILED) {
        encode(json_incref(error->value), (Subject){"the error", handler->name}, &value, &fault);
    } else {
        fault = g_steal_pointer(&error);
    }
    if (fault != NULL)
        execution_fail(workflow, g_strdup(fault->message), NULL);
    if (workflow->is_stopped)
        return;
    Command answer = {error != NULL ? "decline" : "answer", handler->name, text_string(update->update_id),
                      text_string(value), NULL};
    execution_issue(workflow, &answer, NULL, NULL);
    if (turn->verdict != NULL && update->ref == 0)
        *turn->verdict = (Verdict){error != NULL ? "error" : "value", g_steal_pointer(&value)};
}

static bool end_wait_for_flag(pawl_workflow *workflow)
{
    if (workflow->flag == NULL || !*workflow->flag)
        return false;
    g_autofree char *number = g_strdup_printf("%" PRId64, workflow->flag_step);
    if (execution_issue(workflow, &(Command){.kind = "cancel", .value = number}, NULL, NULL) != 0)
        execution_end_step(workflow, execution_step(workflow, workflow->flag_step), &(Item){0});
    return true;
}

bool handlers_stir(pawl_workflow *workflow)
{
    if (end_wait_for_flag(workflow))
        return true;
    GArray *waiting = workflow->handlers == NULL ? NULL : workflow->handlers->waiting;
    for (size_t i = 0; waiting != NULL && i < waiting->len; i++) {
        const Handler *handler = find(workflow, true, text_string(item_at(waiting, i)->name));
        if (handler != NULL) {
            run_update(workflow, handler, item_at(waiting, i));
            g_array_remove_index(waiting, i);
            return true;
        }
    }
    return false;
}

static json_t *names_of(pawl_workflow *workflow, bool is_update)
{
    json_t *names = json_array();
    GArray *list = handlers_of(workflow)->list;
    for (size_t i = 0; i < list->len; i++)
        if (g_array_index(list, Handler, i).is_update == is_update)
            json_array_append_new(names, json_string(g_array_index(list, Handler, i).name));
    return names;
}

static Verdict unknown(pawl_workflow *workflow, bool is_update, const Text *name)
{
    json_auto_t *names = names_of(workflow, is_update);
    g_autoptr(GString) known = g_string_new(json_array_size(names) > 0 ? NULL : " none");
    for (size_t i = 0; i < json_array_size(names); i++)
        g_string_append_printf(known, "%s %s", i > 0 ? "," : ":", json_string_value(json_array_get(names, i)));
    return (Verdict){"unknown", text_printf("%s has no %s \"%s\". It has%s", workflow->version->name,
                                            is_update ? "update" : "query", text_string(name), known->str)};
}

/* Calls a function that must leave no trace. */
static pawl_error *read_only(pawl_workflow *workflow, const Handler *handler, pawl_handler *function, const Text *input,
                             Text **result)
{
    uint64_t random_count = workflow->random_count;
    pawl_error *error = call(workflow, handler, function, input, result);
    workflow->random_count = random_count;
    if (workflow->failure.message != NULL)
        invalid(&error, "%s", workflow->failure.message);
    return error;
}

Verdict handlers_query(pawl_workflow *workflow, const Text *name, const Text *input)
{
    g_autoptr(Text) result = NULL;
    if (name == NULL) {
        encode(json_pack("{so so}", "queries", names_of(workflow, false), "updates", names_of(workflow, true)),
               (Subject){"the names", "its handlers"}, &result, NULL);
        return (Verdict){"value", g_steal_pointer(&result)};
    }
    const Handler *handler = find(workflow, false, name->data);
    if (handler == NULL)
        return unknown(workflow, false, name);
    if (workflow->has_returned && handler->data != NULL && !execution_owns(workflow, handler->data))
        return (Verdict){
            "broken",
            text_printf("The function of %s has returned, so the data of query %s is gone. Get it from pawl_alloc()",
                        workflow->version->name, name->data)};
    g_autoptr(pawl_error) error = read_only(workflow, handler, handler->run, input, &result);
    if (error != NULL)
        return (Verdict){"broken", text_printf("Query %s failed: %s", name->data, error->message)};
    return (Verdict){"value", g_steal_pointer(&result)};
}

Verdict handlers_check(pawl_workflow *workflow, const Text *name, const Text *input)
{
    if (workflow->has_returned)
        return (Verdict){"again", NULL};
    const Handler *handler = find(workflow, true, text_string(name));
    if (handler == NULL)
        return unknown(workflow, true, name);
    g_autoptr(pawl_error) error =
        handler->check == NULL ? NULL : read_only(workflow, handler, handler->check, input, NULL);
    if (error == NULL)
        return (Verdict){0};
    return (Verdict){error->kind == PAWL_FAILED ? "refused" : "broken", text_from(error->message)};
}
