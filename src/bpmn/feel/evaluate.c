/* Walks the tree. As in Camunda, what has no meaning, such as a missing variable or "a" + 1, is null. */
#include "base/error.h"
#include "bpmn/feel/exchange.h"
#include "bpmn/feel/syntax.h"
#include "bpmn/feel/temporal.h"

/* The names around an expression, from the innermost out. */
typedef struct Frame Frame;
struct Frame {
    const Frame *outer;
    const char *name; /* NULL if each entry of the context `value` is a name. */
    Datum value;
};

struct FeelClosure {
    const Syntax *definition;
    const Frame *frame;
};

static Datum evaluate(FeelRun *run, const Syntax *node, const Frame *frame);

static Datum child(FeelRun *run, const Syntax *node, guint place, const Frame *frame)
{
    return evaluate(run, node->children[place], frame);
}

static Datum look_up(FeelRun *run, const Text *name, const Frame *frame)
{
    for (; frame != NULL && feel_spend(run, 1) && feel_scan(run, name); frame = frame->outer) {
        const Datum *found = frame->name == NULL          ? datum_find(run, frame->value.context, name)
                             : text_is(name, frame->name) ? &frame->value
                                                          : NULL;
        if (found != NULL)
            return *found;
    }
    g_autoptr(Value) variable = feel_scan(run, name) ? run->scope->find(run->scope, name->data) : NULL;
    return variable == NULL ? NO_DATUM : feel_import(run, variable);
}

static Datum current_input(const Frame *frame)
{
    while (frame != NULL && g_strcmp0(frame->name, "?") != 0)
        frame = frame->outer;
    return frame == NULL ? NO_DATUM : frame->value;
}

/* A test that is an expression. Without `?` it passes if it is true, equals the input or is a list that holds it. */
static Datum test_by_value(FeelRun *run, const Syntax *node, Datum input, const Frame *frame)
{
    Datum value = evaluate(run, node, frame);
    if (node->uses_input)
        return value.kind == DATUM_BOOLEAN ? value : NO_DATUM;
    Datum equal = datum_equal(run, input, value);
    if (node->kind == SYNTAX_CONSTANT || datum_is(equal, true))
        return equal;
    if (value.kind == DATUM_LIST)
        return datum_boolean(feel_list_contains(run, value, input));
    return value.kind == DATUM_BOOLEAN ? value : equal;
}

static Datum test(FeelRun *run, const Syntax *node, Datum input, const Frame *frame)
{
    switch (node->kind) {
    case SYNTAX_COMPARISON:
        return feel_operate(run, node->operation, input, child(run, node, 0, frame));
    case SYNTAX_RANGE: {
        Datum after =
            feel_operate(run, node->has_start ? FEEL_AT_LEAST : FEEL_GREATER, input, child(run, node, 0, frame));
        if (datum_is(after, false))
            return after;
        Datum end = child(run, node, 1, frame);
        return datum_join(after, feel_operate(run, node->has_end ? FEEL_AT_MOST : FEEL_LESS, input, end), false);
    }
    case SYNTAX_ANY_OF:
    case SYNTAX_NONE_OF: {
        Datum passed = datum_boolean(node->count == 0);
        if (!feel_enter(run))
            return NO_DATUM;
        for (guint i = 0; i < node->count && !datum_is(passed, true); i++)
            passed = datum_join(passed, test(run, node->children[i], input, frame), true);
        feel_leave(run);
        return node->kind == SYNTAX_NONE_OF ? datum_not(passed) : passed;
    }
    default:
        return test_by_value(run, node, input, frame);
    }
}

static Datum follow_path(FeelRun *run, Datum from, const Text *name)
{
    if (from.kind == DATUM_CONTEXT) {
        const Datum *found = datum_find(run, from.context, name);
        return found == NULL ? NO_DATUM : *found;
    }
    if (temporal_is_moment(from) || temporal_is_duration(from))
        return temporal_property(from, name->data);
    if (from.kind == DATUM_OPAQUE)
        feel_fail(run, "FEEL cannot read '%s' from this %s value", name->data,
                  value_type_name(value_type(from.opaque)));
    if (from.kind != DATUM_LIST || !feel_enter(run))
        return NO_DATUM;
    Datum list = datum_list(run);
    for (guint i = 0; i < from.list.count && feel_spend(run, 1); i++)
        datum_add(run, &list, follow_path(run, datum_at(from, i), name));
    feel_leave(run);
    return list;
}

static Datum for_item(FeelRun *run, const Syntax *node, Datum item, const Frame *frame)
{
    Frame whole = {frame, "item", item};
    Frame entries = {&whole, NULL, item};
    return evaluate(run, node, item.kind == DATUM_CONTEXT ? &entries : &whole);
}

static Datum filter(FeelRun *run, const Syntax *node, const Frame *frame)
{
    Datum from = child(run, node, 0, frame);
    if (from.kind != DATUM_LIST)
        return NO_DATUM;
    /* Whether it is an index or a condition shows only in its value. */
    Datum verdict = for_item(run, node->children[1], from.list.count > 0 ? datum_at(from, 0) : NO_DATUM, frame);
    int64_t place = 0;
    if (verdict.kind == DATUM_NUMBER)
        return feel_place(verdict, from.list.count, &place) && place < from.list.count ? datum_at(from, place)
                                                                                       : NO_DATUM;
    Datum list = datum_list(run);
    for (guint i = 0; i < from.list.count && run->error == NULL; i++) {
        if (i > 0)
            verdict = for_item(run, node->children[1], datum_at(from, i), frame);
        if (datum_is(verdict, true))
            datum_add(run, &list, datum_at(from, i));
    }
    return list;
}

/* Goes through the bindings from `level` on, and gathers the body's values in `result`. False when that is final. */
static bool iterate(FeelRun *run, const Syntax *loop, guint level, const Frame *frame, Datum *result)
{
    const Syntax *node = loop->children[level];
    if (level == loop->count - 1) {
        if (loop->kind == SYNTAX_FOR)
            return datum_add(run, result, evaluate(run, node, &(Frame){frame, "partial", *result}));
        *result = datum_join(*result, evaluate(run, node, frame), loop->kind == SYNTAX_SOME);
        return !datum_is(*result, loop->kind == SYNTAX_SOME);
    }
    Datum from = child(run, node, 0, frame);
    int64_t first = 0;
    int64_t last = 0;
    bool counts = node->count == 2;
    bool is_sound = counts ? datum_to_int(from, &first) && datum_to_int(child(run, node, 1, frame), &last)
                           : from.kind == DATUM_LIST;
    if (!is_sound || !feel_enter(run)) {
        *result = NO_DATUM;
        return false;
    }
    int64_t count = counts ? ABS(last - first) + 1 : from.list.count;
    bool goes_on = true;
    for (int64_t i = 0; i < count && goes_on; i++) {
        Frame bound = {frame, node->name->data,
                       counts ? datum_whole(first + (last < first ? -i : i)) : datum_at(from, i)};
        goes_on = iterate(run, loop, level + 1, &bound, result) && run->error == NULL;
    }
    feel_leave(run);
    return goes_on;
}

static Datum loop(FeelRun *run, const Syntax *node, const Frame *frame)
{
    Datum result = node->kind == SYNTAX_FOR ? datum_list(run) : datum_boolean(node->kind == SYNTAX_EVERY);
    iterate(run, node, 0, frame, &result);
    return result;
}

/* A function may outlive the frames that it sees, so it takes copies. */
static Datum close_over(FeelRun *run, const Syntax *node, const Frame *frame)
{
    FeelClosure *closure = feel_allocate(run, sizeof *closure);
    closure->definition = node;
    for (const Frame **place = &closure->frame; frame != NULL; frame = frame->outer) {
        Frame *copy = feel_allocate(run, sizeof *copy);
        *copy = *frame;
        *place = copy;
        place = &copy->outer;
    }
    return (Datum){.kind = DATUM_FUNCTION, .closure = closure};
}

Datum feel_call(FeelRun *run, const FeelClosure *closure, const Datum *arguments, guint count)
{
    const Syntax *definition = closure->definition;
    if (count != definition->count - 1)
        return NO_DATUM;
    g_autofree Frame *frames = g_new(Frame, count);
    const Frame *frame = closure->frame;
    for (guint i = 0; i < count; i++) {
        frames[i] = (Frame){frame, definition->children[i]->name->data, arguments[i]};
        frame = &frames[i];
    }
    return child(run, definition, count, frame);
}

/* Binds the children from `first` on. Each sees those before it if `in_turn`. */
static Datum bind_all(FeelRun *run, const Syntax *node, guint first, bool in_turn, const Frame *frame)
{
    Frame bound = {frame, NULL, datum_context(run)};
    for (guint i = first; i < node->count && run->error == NULL; i++)
        datum_put(run, bound.value.context, node->children[i]->name,
                  child(run, node->children[i], 0, in_turn ? &bound : frame));
    return bound.value;
}

/* A new array of the values of the children from `first` on. */
static Datum *evaluate_all(FeelRun *run, const Syntax *node, guint first, const Frame *frame)
{
    Datum *values = g_new(Datum, node->count - first);
    for (guint i = first; i < node->count; i++)
        values[i - first] = child(run, node, i, frame);
    return values;
}

static Datum call(FeelRun *run, const Syntax *node, const Frame *frame)
{
    Datum function = child(run, node, 0, frame);
    if (function.kind != DATUM_FUNCTION)
        return NO_DATUM;
    if (node->count > 1 && node->children[1]->kind == SYNTAX_BINDING) {
        const Syntax *definition = function.closure->definition;
        Frame named = {function.closure->frame, NULL, bind_all(run, node, 1, false, frame)};
        return child(run, definition, definition->count - 1, &named);
    }
    g_autofree Datum *arguments = evaluate_all(run, node, 1, frame);
    return feel_call(run, function.closure, arguments, node->count - 1);
}

static Datum call_built_in(FeelRun *run, const Syntax *node, const Frame *frame)
{
    g_autofree Datum *arguments = evaluate_all(run, node, 0, frame);
    return feel_function_call(run, node->function, arguments, node->count);
}

static Datum operate(FeelRun *run, const Syntax *node, const Frame *frame)
{
    Datum left = child(run, node, 0, frame);
    return feel_operate(run, node->operation, left, child(run, node, 1, frame));
}

static Datum join(FeelRun *run, const Syntax *node, const Frame *frame)
{
    bool decisive = node->kind == SYNTAX_OR;
    Datum result = datum_boolean(!decisive);
    for (guint i = 0; i < node->count && !datum_is(result, decisive); i++)
        result = datum_join(result, child(run, node, i, frame), decisive);
    return result;
}

static Datum is_in(FeelRun *run, const Syntax *node, const Frame *frame)
{
    Frame input = {frame, "?", child(run, node, 0, frame)};
    /* A `?` in the ends of `between` is that of the test around it. */
    return test(run, node->children[1], input.value, node->children[1]->kind == SYNTAX_RANGE ? frame : &input);
}

static Datum make_list(FeelRun *run, const Syntax *node, const Frame *frame)
{
    Datum list = datum_list(run);
    for (guint i = 0; i < node->count; i++)
        datum_add(run, &list, child(run, node, i, frame));
    return list;
}

static Datum make_range(FeelRun *run, const Syntax *node, const Frame *frame)
{
    DatumRange *range = feel_allocate(run, sizeof *range);
    *range = (DatumRange){.start = child(run, node, 0, frame), .has_start = node->has_start, .has_end = node->has_end};
    range->end = child(run, node, 1, frame);
    return (Datum){.kind = DATUM_RANGE, .range = range};
}

static Datum evaluate_node(FeelRun *run, const Syntax *node, const Frame *frame)
{
    switch (node->kind) {
    case SYNTAX_TEMPORAL:
        return temporal_parse(run, node->name);
    case SYNTAX_NAME:
        return look_up(run, node->name, frame);
    case SYNTAX_INPUT:
        return current_input(frame);
    case SYNTAX_NEGATION:
        return feel_negate(child(run, node, 0, frame));
    case SYNTAX_OPERATION:
        return operate(run, node, frame);
    case SYNTAX_AND:
    case SYNTAX_OR:
        return join(run, node, frame);
    case SYNTAX_IF:
        return child(run, node, datum_is(child(run, node, 0, frame), true) ? 1 : 2, frame);
    case SYNTAX_IN:
        return is_in(run, node, frame);
    case SYNTAX_INSTANCE_OF:
        return datum_boolean((node->kinds >> child(run, node, 0, frame).kind) & 1);
    case SYNTAX_PATH:
        return follow_path(run, child(run, node, 0, frame), node->name);
    case SYNTAX_FILTER:
        return filter(run, node, frame);
    case SYNTAX_LIST:
        return make_list(run, node, frame);
    case SYNTAX_CONTEXT:
        return bind_all(run, node, 0, true, frame);
    case SYNTAX_FOR:
    case SYNTAX_SOME:
    case SYNTAX_EVERY:
        return loop(run, node, frame);
    case SYNTAX_FUNCTION:
        return close_over(run, node, frame);
    case SYNTAX_CALL:
        return call(run, node, frame);
    case SYNTAX_BUILT_IN:
        return call_built_in(run, node, frame);
    case SYNTAX_RANGE:
        return make_range(run, node, frame);
    default:
        g_assert_not_reached();
    }
}

static Datum evaluate(FeelRun *run, const Syntax *node, const Frame *frame)
{
    if (!feel_enter(run))
        return NO_DATUM;
    Datum result = node->kind == SYNTAX_CONSTANT ? node->constant : evaluate_node(run, node, frame);
    feel_leave(run);
    return result;
}

static bool report(FeelRun *run, GError **error)
{
    return run->error == NULL || fail(error, PAWL_ERROR_PROCESS, "%s", run->error->message);
}

Value *feel_run_evaluate(FeelRun *run, const Feel *feel, GError **error)
{
    g_autoptr(Value) value = feel_export(run, evaluate(run, feel->root, NULL));
    return report(run, error) ? g_steal_pointer(&value) : NULL;
}

bool feel_run_match(FeelRun *run, const Feel *tests, Value *input, int *place, GError **error)
{
    const Syntax *root = tests->root;
    Frame frame = {NULL, "?", feel_import(run, input)};
    *place = -1;
    if (root->kind == SYNTAX_NONE_OF || root->count == 0) {
        *place = datum_is(test(run, root, frame.value, &frame), true) ? 0 : -1;
    } else {
        for (guint i = 0; i < root->count && *place < 0; i++)
            if (datum_is(test(run, root->children[i], frame.value, &frame), true))
                *place = i;
    }
    return report(run, error);
}

Value *feel_evaluate(const Feel *feel, Scope *scope, GError **error)
{
    FeelRun *run = feel_run_new(scope);
    Value *value = feel_run_evaluate(run, feel, error);
    feel_run_free(run);
    return value;
}
