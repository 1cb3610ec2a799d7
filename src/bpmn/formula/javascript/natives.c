/* The functions through which the prelude reaches variables, hosts and the methods of values. */
#include "base/limits.h"
#include "bpmn/formula/javascript/run.h"
#include "bpmn/formula/method.h"
#include "bpmn/formula/methods.h"

#define NATIVE_TICKS 300
#define METHOD_BYTE_TICKS 4
#define PARSER_TICKS 2000
#define PARSER_BYTE_TICKS 16
#define ARGUMENTS_MAX 16
/* A variable that is smaller than this, and is no list, map or JSON node, is converted each time that it is read. */
#define BOUND_BYTES_MIN 256

/* The files of prelude/, which the Makefile turns into C, and then NULL. */
extern const char *const JAVASCRIPT_PRELUDE[];

static const char *const HOST_NAMES[HOSTS] = {"execution", "task", "externalTask", "connector"};

/* An error from the scope is not for the script to catch. */
static Value *ask_scope(Host host, const char *method, Value *const *arguments, size_t count)
{
    Run *run = current_run();
    Value *answer = keep(run->scope->ask(run->scope, host, method, arguments, count, &run->scope_error));
    if (answer == NULL)
        sandbox_leave();
    return answer;
}

static bool has_host(Host host)
{
    return host < HOSTS && (current_run()->scope->hosts & (1U << host)) != 0;
}

/* ---- Variables. As in Java, each read of one gives the same object, and changes to that object are kept. ---- */

static Value *find_variable(const char *name)
{
    Scope *scope = current_run()->scope;
    return keep(scope->find(scope, name));
}

static bool is_same(const Value *a, const Value *b)
{
    if (a == b || a == NULL || b == NULL)
        return a == b;
    sandbox_charge((int64_t)MIN(value_size(a), SCRIPT_TICKS_MAX) * METHOD_BYTE_TICKS);
    return value_type(a) == value_type(b) && value_equal(a, b);
}

/* Notes that the variable's `value` is the top of the stack. */
static void bind_variable(duk_context *ctx, const char *name, Value *value)
{
    if (value_type(value) != VALUE_OBJECT && value_type(value) != VALUE_JSON && value_size(value) < BOUND_BYTES_MIN)
        return;
    push_shared(ctx, "bound");
    duk_dup(ctx, -2);
    duk_put_prop_string(ctx, -2, name);
    duk_pop(ctx);
    g_hash_table_insert(current_run()->bound, g_strdup(name), value_ref(value));
}

static void push_bound(duk_context *ctx, const char *name, Value *value)
{
    if (is_same(g_hash_table_lookup(current_run()->bound, name), value)) {
        push_shared(ctx, "bound");
        duk_get_prop_string(ctx, -1, name);
        duk_remove(ctx, -2);
    } else {
        push_value(ctx, value);
        bind_variable(ctx, name, value);
    }
}

bool push_variable(duk_context *ctx, const char *name)
{
    Value *value = find_variable(name);
    if (value != NULL)
        push_bound(ctx, name, value);
    return value != NULL;
}

void store_changed_variables(duk_context *ctx)
{
    if (!has_host(HOST_EXECUTION) || g_hash_table_size(current_run()->bound) == 0)
        return;
    push_shared(ctx, "bound");
    duk_enum(ctx, -1, DUK_ENUM_OWN_PROPERTIES_ONLY);
    for (; duk_next(ctx, -1, true); duk_pop_2(ctx)) {
        const char *name = duk_get_string(ctx, -2);
        Value *old = duk_is_object(ctx, -1) ? find_variable(name) : NULL;
        if (old == NULL || !is_same(old, g_hash_table_lookup(current_run()->bound, name)))
            continue;
        Value *changed = read_value(ctx, -1);
        if (is_same(old, changed))
            continue;
        Value *arguments[] = {keep(value_string(name)), keep(value_with_transience(changed, value_is_transient(old)))};
        ask_scope(has_host(HOST_TASK) ? HOST_TASK : HOST_EXECUTION, "setVariable", arguments, 2);
    }
    duk_pop_2(ctx);
}

/* ---- The natives. Each pushes one result. ---- */

static const char *read_name(duk_context *ctx, duk_idx_t index)
{
    return value_content(read_string(ctx, index))->data;
}

static size_t read_arguments(duk_context *ctx, duk_idx_t list, Value *arguments[ARGUMENTS_MAX])
{
    size_t count = duk_get_length(ctx, list);
    if (count > ARGUMENTS_MAX)
        (void)duk_type_error(ctx, "no method takes more than %d arguments", ARGUMENTS_MAX);
    for (duk_uarridx_t i = 0; i < count; i++) {
        duk_get_prop_index(ctx, list, i);
        arguments[i] = read_value(ctx, -1);
        duk_pop(ctx);
    }
    return count;
}

static Value *or_throw(duk_context *ctx, Value *result)
{
    Run *run = current_run();
    if (keep(result) != NULL)
        return result;
    const char *message = value_content(keep(value_string(run->error->message)))->data;
    g_clear_error(&run->error);
    (void)duk_generic_error(ctx, "%s", message);
    return NULL;
}

static Host host_named(const char *name)
{
    Host host = 0;
    while (host < HOSTS && !g_str_equal(HOST_NAMES[host], name))
        host++;
    return host;
}

/* (name) */
static void native_has(duk_context *ctx)
{
    const char *name = read_name(ctx, 0);
    duk_push_boolean(ctx, has_host(host_named(name)) || find_variable(name) != NULL);
}

/* (name): a host or a variable, or undefined. */
static void native_get(duk_context *ctx)
{
    const char *name = read_name(ctx, 0);
    if (has_host(host_named(name))) {
        push_shared(ctx, "hosts");
        duk_get_prop_string(ctx, -1, name);
    } else if (!push_variable(ctx, name)) {
        duk_push_undefined(ctx);
    }
}

/* (host, method, arguments, givesHandle) */
static void native_ask(duk_context *ctx)
{
    Host host = host_named(read_name(ctx, 0));
    if (!has_host(host))
        (void)duk_reference_error(ctx, "there is no %s here", duk_get_string(ctx, 0));
    const char *method = read_name(ctx, 1);
    Value *arguments[ARGUMENTS_MAX];
    size_t count = read_arguments(ctx, 2, arguments);
    Value *answer = ask_scope(host, method, arguments, count);
    const char *variable =
        count > 0 && value_type(arguments[0]) == VALUE_STRING ? value_content(arguments[0])->data : NULL;
    if (variable != NULL && count == 2 && g_str_has_prefix(method, "setVariable")) {
        duk_get_prop_index(ctx, 2, 1);
        bind_variable(ctx, variable, arguments[1]);
    }
    if (duk_to_boolean(ctx, 3) && !value_is_null(answer))
        push_handle(ctx, answer);
    else if (variable != NULL && g_str_has_prefix(method, "getVariable"))
        push_bound(ctx, variable, answer);
    else
        push_value(ctx, answer);
}

/* (self, method, arguments). A method that changes a handle does so in place, and gives that same object. */
static void native_call(duk_context *ctx)
{
    Value *self = read_value(ctx, 0);
    const char *name = read_name(ctx, 1);
    Value *arguments[ARGUMENTS_MAX];
    size_t count = read_arguments(ctx, 2, arguments);
    const Method *method = value_is_null(self) ? NULL : method_find(self, name, count);
    GError **error = &current_run()->error;
    size_t work = method == NULL || method->effect == METHOD_GLANCES ? 0 : value_size(self);
    Value *result = method == NULL ? method_refuse(self, name, count, error)
                                   : method_run(method, self, name, arguments, &work, error);
    /* Charged by the next tick, because a failure must be paid for too and the result is not kept yet. */
    sandbox_ticks_left -= (int64_t)work * METHOD_BYTE_TICKS;
    or_throw(ctx, result);
    Value **handle = handle_at(ctx, 0);
    if (handle != NULL && method != NULL && method->effect == METHOD_CHANGES) {
        value_unref(*handle);
        *handle = value_ref(result);
        duk_dup(ctx, 0);
    } else {
        push_value(ctx, result);
    }
}

/* (name, input): S, JSON or XML. */
static void native_spin(duk_context *ctx)
{
    const char *name = read_name(ctx, 0);
    Value *input = read_value(ctx, 1);
    sandbox_charge(PARSER_TICKS + (int64_t)value_size(input) * PARSER_BYTE_TICKS);
    push_value(ctx, or_throw(ctx, function_call(name, &input, 1, sandbox_now(), &current_run()->error)));
}

/* (handle, part): the value's type, its content as text, or the value itself. */
static void native_open(duk_context *ctx)
{
    Value *value = read_value(ctx, 0);
    const char *part = read_name(ctx, 1);
    if (g_str_equal(part, "type"))
        duk_push_string(ctx, value_type_name(value_type(value)));
    else
        push_value(ctx, g_str_equal(part, "content") ? keep(value_text(value_content(value))) : value);
}

static const struct {
    const char *name;
    void (*run)(duk_context *ctx);
} NATIVES[] = {
    {"has", native_has},   {"get", native_get},   {"ask", native_ask},
    {"call", native_call}, {"spin", native_spin}, {"open", native_open},
};

static duk_ret_t run_native(duk_context *ctx)
{
    sandbox_charge(NATIVE_TICKS);
    GPtrArray *working = current_run()->working;
    guint mark = working->len;
    NATIVES[duk_get_current_magic(ctx)].run(ctx);
    g_ptr_array_set_size(working, (gint)mark);
    return 1;
}

/* Scripts may throw anything, so the line cannot be kept in what is thrown. */
static duk_ret_t note_line(duk_context *ctx)
{
    current_run()->line = duktape_script_line(ctx);
    return 1;
}

static void push_method_names(duk_context *ctx, const Method *table)
{
    duk_push_array(ctx);
    for (duk_uarridx_t i = 0; table[i].name != NULL; i++) {
        duk_push_string(ctx, table[i].name);
        duk_put_prop_index(ctx, -2, i);
    }
}

static void push_natives(duk_context *ctx)
{
    duk_push_bare_object(ctx);
    for (size_t i = 0; i < G_N_ELEMENTS(NATIVES); i++) {
        duk_push_c_function(ctx, run_native, 4);
        duk_set_magic(ctx, -1, (duk_int_t)i);
        duk_put_prop_string(ctx, -2, NATIVES[i].name);
    }
    push_method_names(ctx, JSON_METHODS);
    duk_put_prop_literal(ctx, -2, "jsonMethods");
    push_method_names(ctx, XML_METHODS);
    duk_put_prop_literal(ctx, -2, "xmlMethods");
    duk_push_array(ctx);
    for (Host host = 0; host < HOSTS; host++) {
        duk_push_string(ctx, HOST_NAMES[host]);
        duk_put_prop_index(ctx, -2, host);
    }
    duk_put_prop_literal(ctx, -2, "hostNames");
}

void natives_set_up(duk_context *ctx)
{
    duk_get_global_literal(ctx, "Duktape");
    duk_push_c_function(ctx, note_line, 1);
    duk_put_prop_literal(ctx, -2, "errThrow");
    duk_pop(ctx);

    push_natives(ctx);
    for (const char *const *part = JAVASCRIPT_PRELUDE; *part != NULL; part++) {
        duk_eval_string(ctx, *part);
        duk_dup(ctx, 0);
        duk_push_heap_stash(ctx);
        duk_call(ctx, 2);
    }
    duktape_set_outer_scope(ctx);
    duk_set_top(ctx, 0);
}
