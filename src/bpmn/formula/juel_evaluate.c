#include "base/error.h"
#include "base/limits.h"
#include "bpmn/formula/juel.h"
#include "bpmn/formula/method.h"
#include "bpmn/formula/methods.h"

/* About as many bytes as are gone through in one unit of a scope's cost. */
#define BYTES_PER_COST 1024
/* What other work counts as, in such bytes: a part of the expression, a member that is searched, a parsed byte. */
#define PART_BYTES 32
#define MEMBER_BYTES 4
#define PARSED_BYTES 32

#define UNKNOWN_PROPERTY "Unknown property used in expression"
#define UNKNOWN_METHOD "Unknown method used in expression"

typedef struct {
    Scope *scope;
    size_t handled; /* Bytes of values. */
    size_t owed;    /* Bytes that do not make a whole unit yet. */
    GError *error;
    const char *heading; /* What the error's message is put after. NULL passes on the scope's own error. */
} Run;

static Value *evaluate(Run *run, const Juel *node);

G_GNUC_PRINTF(3, 4) static Value *refuse(Run *run, const char *heading, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run->error = g_error_new_valist(PAWL_ERROR, PAWL_ERROR_PROCESS, format, arguments);
    va_end(arguments);
    run->heading = heading;
    return NULL;
}

static bool hold(Run *run, const Value *value)
{
    run->handled += MIN(value_size(value), EXPRESSION_WORK_MAX);
    if (run->handled >= EXPRESSION_WORK_MAX)
        return fail(&run->error, PAWL_ERROR_PROCESS, "it handles more than %zu MiB of values",
                    EXPRESSION_WORK_MAX / MIB);
    return scope_check_cost(run->scope, &run->error);
}

/* For bytes that are gone through, and not just passed on. */
static void charge(Run *run, size_t size)
{
    run->owed += size;
    run->scope->cost += (int64_t)(run->owed / BYTES_PER_COST);
    run->owed %= BYTES_PER_COST;
}

/* XML is parsed for each question. */
static size_t reading_size(const Value *value)
{
    return value_size(value) * (value_type(value) == VALUE_XML ? PARSED_BYTES : 1);
}

/* Takes what the scope gave. An expression sees bare values, so a null has no type and nothing is transient. */
static Value *from_scope(Run *run, Value *value)
{
    if (value == NULL)
        run->heading = NULL;
    if (value == NULL || (!value_is_null(value) && !value_is_transient(value)))
        return value;
    g_autoptr(Value) given = value;
    return value_is_null(given) ? value_null() : value_with_transience(given, false);
}

static bool has_host(const Run *run, Host host)
{
    return host < HOSTS && (run->scope->hosts & (1U << host)) != 0;
}

/* HOSTS if the node stands for none. */
static Host host_of(const Run *run, const Juel *node)
{
    if (node->kind == JUEL_NAME)
        return has_host(run, node->host) ? node->host : HOSTS;
    bool is_tasks_execution =
        (node->kind == JUEL_PROPERTY || node->kind == JUEL_METHOD) && juel_operand(node, 0)->host == HOST_TASK &&
        g_strcmp0(juel_member(node), node->kind == JUEL_METHOD ? "getExecution" : "execution") == 0;
    return is_tasks_execution && has_host(run, HOST_TASK) && has_host(run, HOST_EXECUTION) ? HOST_EXECUTION : HOSTS;
}

/* NULL, with no error, if there is no such variable. */
static Value *find_variable(Run *run, const char *name)
{
    Value *value = run->scope->find(run->scope, name);
    if (value != NULL)
        return from_scope(run, value);
    return g_str_equal(name, USER_NAME) ? value_null() : NULL;
}

static Value *refuse_name(Run *run, const char *name)
{
    return refuse(run, UNKNOWN_PROPERTY, "Cannot resolve identifier '%s'", name);
}

static Value *evaluate_name(Run *run, const Juel *node)
{
    if (has_host(run, node->host))
        return refuse(run, run->heading, "'%s' is not a value: use one of its properties or methods", node->name);
    Value *value = find_variable(run, node->name);
    return value != NULL ? value : refuse_name(run, node->name);
}

/* The operands from `first` on, or NULL. */
static GPtrArray *evaluate_arguments(Run *run, const Juel *node, guint first, bool skips_hosts)
{
    g_autoptr(GPtrArray) arguments = value_array_new();
    for (guint i = first; i < node->operands->len; i++) {
        if (skips_hosts && host_of(run, juel_operand(node, i)) != HOSTS)
            continue;
        Value *argument = evaluate(run, juel_operand(node, i));
        if (argument == NULL)
            return NULL;
        charge(run, value_size(argument));
        g_ptr_array_add(arguments, argument);
    }
    return g_steal_pointer(&arguments);
}

static Value *const *values_of(const GPtrArray *arguments)
{
    return (Value *const *)arguments->pdata;
}

static Text *evaluate_text(Run *run, const Juel *node)
{
    g_autoptr(Value) value = evaluate(run, node);
    if (value == NULL)
        return NULL;
    charge(run, value_size(value));
    return coerce_to_text(value);
}

static bool evaluate_truth(Run *run, const Juel *node, bool *truth)
{
    g_autoptr(Value) boxed = evaluate(run, node);
    g_autoptr(Value) value = boxed == NULL ? NULL : unbox(boxed);
    return value != NULL && coerce_to_boolean(value, truth, &run->error);
}

static char *accessor(const char *prefix, const char *property)
{
    char *name = g_strconcat(prefix, property, NULL);
    name[strlen(prefix)] = g_ascii_toupper(property[0]);
    return name;
}

/* Of a value that is neither a list nor a map. */
static Value *read_by_getter(Run *run, Value *base, const char *name)
{
    g_autofree char *getter = accessor("get", name);
    g_autofree char *test = accessor("is", name);
    const Method *method = method_find(base, getter, 0);
    if (method != NULL || (method = method_find(base, test, 0)) != NULL) {
        charge(run, method->effect == METHOD_GLANCES ? 0 : reading_size(base));
        return method_run(method, base, method->name, NULL, &run->handled, &run->error);
    }
    g_autofree char *shown = excerpt(name);
    return refuse(run, UNKNOWN_PROPERTY, "Cannot resolve property '%s' in a value of type %s%s", shown,
                  value_type_name(value_type(base)), value_type(base) == VALUE_JSON ? ". Read it with prop()" : "");
}

static Value *read_property(Run *run, Value *base, Value *key)
{
    if (value_is_null(key))
        return value_null();
    const GPtrArray *items = value_type(base) == VALUE_OBJECT ? value_items(base) : NULL;
    if (items != NULL) {
        int64_t index;
        if (!coerce_to_whole(key, &index, &run->error))
            return NULL;
        return index >= 0 && index < items->len ? value_ref(items->pdata[index]) : value_null();
    }
    g_autoptr(Text) name = value_to_text(key);
    const GArray *members = value_type(base) == VALUE_OBJECT ? value_members(base) : NULL;
    if (members == NULL)
        return read_by_getter(run, base, name->data);
    charge(run, (size_t)members->len * MEMBER_BYTES);
    Value *member = variables_find(members, name->data);
    return member != NULL ? value_ref(member) : value_null();
}

static Value *evaluate_property(Run *run, const Juel *node)
{
    Host host = host_of(run, juel_operand(node, 0));
    if (host != HOSTS) {
        g_autoptr(Text) name = evaluate_text(run, juel_operand(node, 1));
        g_autofree char *getter = name == NULL ? NULL : accessor("get", name->data);
        return name == NULL ? NULL : from_scope(run, run->scope->ask(run->scope, host, getter, NULL, 0, &run->error));
    }
    g_autoptr(Value) base = evaluate(run, juel_operand(node, 0));
    if (base == NULL || value_is_null(base))
        return g_steal_pointer(&base);
    g_autoptr(Value) key = evaluate(run, juel_operand(node, 1));
    return key == NULL ? NULL : read_property(run, base, key);
}

/* The variable that `node` is, also after methods that change it and give it back. NULL if it is another value. */
static const char *variable_of(const Juel *node, const Value *value)
{
    while (node->kind == JUEL_METHOD && juel_member(node) != NULL) {
        const Method *method = method_find(value, juel_member(node), node->operands->len - 2);
        if (method == NULL || method->effect != METHOD_CHANGES)
            return NULL;
        node = juel_operand(node, 0);
    }
    return node->kind == JUEL_NAME ? node->name : NULL;
}

/* In Java the change would be made in the variable's own object. */
static bool write_back(Run *run, const Juel *target, Value *changed)
{
    const char *variable = variable_of(target, changed);
    if (variable == NULL || !has_host(run, HOST_EXECUTION))
        return true;
    g_autoptr(Value) old = run->scope->find(run->scope, variable);
    g_autoptr(Value) name = value_string(variable);
    g_autoptr(Value) kept = value_with_transience(changed, old != NULL && value_is_transient(old));
    Host host = has_host(run, HOST_TASK) ? HOST_TASK : HOST_EXECUTION;
    g_autoptr(Value) done =
        from_scope(run, run->scope->ask(run->scope, host, "setVariable", (Value *[]){name, kept}, 2, &run->error));
    return done != NULL;
}

static Value *call_method(Run *run, const Juel *node, Value *boxed, const char *name)
{
    const Juel *target = juel_operand(node, 0);
    g_autoptr(Value) self = unbox(boxed);
    if (value_is_null(self))
        return refuse(run, UNKNOWN_PROPERTY, "Target unreachable, %s resolved to null",
                      target->kind == JUEL_NAME ? target->name : "what the method is called on");
    g_autoptr(GPtrArray) arguments = evaluate_arguments(run, node, 2, false);
    if (arguments == NULL)
        return NULL;
    const Method *method = method_find(self, name, arguments->len);
    if (method == NULL) {
        run->heading = UNKNOWN_METHOD;
        return method_refuse(self, name, arguments->len, &run->error);
    }
    size_t work = 0;
    g_autoptr(Value) result = method_run(method, self, name, values_of(arguments), &work, &run->error);
    run->handled += work;
    if (method->effect != METHOD_GLANCES)
        charge(run, work + reading_size(self) + (result == NULL ? 0 : value_size(result)));
    if (result != NULL && method->effect == METHOD_CHANGES && !write_back(run, target, result))
        return NULL;
    return g_steal_pointer(&result);
}

static Value *call_bean(Run *run, const Juel *node, const char *bean, const char *method)
{
    if (run->scope->call_bean == NULL || juel_operand(node, 0)->host != HOSTS)
        return refuse_name(run, bean);
    g_autoptr(GPtrArray) arguments = evaluate_arguments(run, node, 2, true);
    if (arguments == NULL)
        return NULL;
    g_autofree char *name = g_strconcat(bean, ".", method, NULL);
    return from_scope(run, run->scope->call_bean(run->scope, name, values_of(arguments), arguments->len, &run->error));
}

static Value *evaluate_method(Run *run, const Juel *node)
{
    const Juel *target = juel_operand(node, 0);
    g_autoptr(Text) name = evaluate_text(run, juel_operand(node, 1));
    if (name == NULL)
        return NULL;
    Host host = host_of(run, target);
    if (host != HOSTS) {
        g_autoptr(GPtrArray) arguments = evaluate_arguments(run, node, 2, false);
        if (arguments == NULL)
            return NULL;
        return from_scope(
            run, run->scope->ask(run->scope, host, name->data, values_of(arguments), arguments->len, &run->error));
    }
    bool is_name = target->kind == JUEL_NAME;
    g_autoptr(Value) self = is_name ? find_variable(run, target->name) : evaluate(run, target);
    if (self == NULL)
        return is_name ? call_bean(run, node, target->name, name->data) : NULL;
    return !is_name || hold(run, self) ? call_method(run, node, self, name->data) : NULL;
}

static Value *evaluate_function(Run *run, const Juel *node)
{
    g_autoptr(GPtrArray) arguments = evaluate_arguments(run, node, 0, false);
    if (arguments == NULL)
        return NULL;
    if (arguments->len > 0 && value_type(arguments->pdata[0]) == VALUE_STRING)
        charge(run, value_size(arguments->pdata[0]) * PARSED_BYTES);
    return function_call(node->name, values_of(arguments), arguments->len, run->scope->now, &run->error);
}

static Value *evaluate_join(Run *run, const Juel *node)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    for (guint i = 0; i < node->operands->len; i++) {
        g_autoptr(Text) part = evaluate_text(run, juel_operand(node, i));
        if (part == NULL || !check_result_size(joined->len + part->size, &run->error))
            return NULL;
        g_string_append_len(joined, part->data, (gssize)part->size);
    }
    return string_of(joined->str, joined->len);
}

static Value *evaluate_logic(Run *run, const Juel *node)
{
    bool truth;
    if (!evaluate_truth(run, juel_operand(node, 0), &truth))
        return NULL;
    if (node->kind == JUEL_CHOICE)
        return evaluate(run, juel_operand(node, truth ? 1 : 2));
    bool is_settled = truth == (node->kind == JUEL_OR);
    return is_settled || evaluate_truth(run, juel_operand(node, 1), &truth) ? value_boolean(truth) : NULL;
}

static Value *evaluate_operator(Run *run, const Juel *node)
{
    g_autoptr(Value) left = evaluate(run, juel_operand(node, 0));
    if (left == NULL)
        return NULL;
    if (node->kind == JUEL_UNARY)
        return operate_on_one(node->operation, left, &run->error);
    g_autoptr(Value) right = evaluate(run, juel_operand(node, 1));
    if (right == NULL)
        return NULL;
    charge(run, MIN(value_size(left), value_size(right)));
    return operate_on_two(node->operation, left, right, &run->error);
}

static Value *evaluate_constant(G_GNUC_UNUSED Run *run, const Juel *node)
{
    return value_ref(node->value);
}

static Value *evaluate(Run *run, const Juel *node)
{
    static Value *(*const evaluators[])(Run *, const Juel *) = {
        [JUEL_TEXT] = evaluate_constant, [JUEL_CONSTANT] = evaluate_constant, [JUEL_JOIN] = evaluate_join,
        [JUEL_NAME] = evaluate_name,     [JUEL_FUNCTION] = evaluate_function, [JUEL_PROPERTY] = evaluate_property,
        [JUEL_METHOD] = evaluate_method, [JUEL_CHOICE] = evaluate_logic,      [JUEL_AND] = evaluate_logic,
        [JUEL_OR] = evaluate_logic,      [JUEL_UNARY] = evaluate_operator,    [JUEL_BINARY] = evaluate_operator,
    };
    charge(run, PART_BYTES);
    g_autoptr(Value) value = evaluators[node->kind](run, node);
    return value != NULL && hold(run, value) ? g_steal_pointer(&value) : NULL;
}

Value *juel_evaluate(const Juel *root, const char *source, Scope *scope, GError **error)
{
    Run run = {.scope = scope, .heading = "Error while evaluating expression"};
    Value *value = evaluate(&run, root);
    if (value != NULL)
        return value;
    if (run.heading != NULL) {
        g_autofree char *shown = excerpt(source);
        g_prefix_error(&run.error, "%s: %s. Cause: ", run.heading, shown);
    }
    g_propagate_error(error, run.error);
    return NULL;
}
