/* java.util.List and java.util.Map. */
#include "bpmn/formula/method.h"

static Value *size(const Call *call)
{
    const GPtrArray *items = value_items(call->self);
    guint count = items != NULL ? items->len : value_members(call->self)->len;
    return call->variant ? value_boolean(count == 0) : integer_of(count);
}

static int64_t find_item(const GPtrArray *items, const Value *wanted, bool backward)
{
    for (guint i = 0; i < items->len; i++) {
        guint index = backward ? items->len - 1 - i : i;
        if (value_equal(items->pdata[index], wanted))
            return index;
    }
    return -1;
}

static Value *contains(const Call *call)
{
    return value_boolean(find_item(value_items(call->self), call->arguments[0], false) >= 0);
}

static Value *index_of(const Call *call)
{
    return integer_of(find_item(value_items(call->self), call->arguments[0], call->variant));
}

static Value *refuse_index(const Call *call, int64_t index)
{
    return call_fail(call, "Index %" PRId64 " out of bounds for length %u", index, value_items(call->self)->len);
}

static Value *get_item(const Call *call)
{
    const GPtrArray *items = value_items(call->self);
    int64_t index = call->numbers[0];
    return index >= 0 && index < items->len ? value_ref(items->pdata[index]) : refuse_index(call, index);
}

static GPtrArray *add_items(GPtrArray *copy, const GPtrArray *items, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        g_ptr_array_add(copy, value_ref(items->pdata[i]));
    return copy;
}

static GPtrArray *copy_items(const Value *list)
{
    return add_items(value_array_new(), value_items(list), 0, value_items(list)->len);
}

static Value *sublist(const Call *call)
{
    const GPtrArray *items = value_items(call->self);
    int64_t begin = call->numbers[0];
    int64_t end = call->count == 0 ? items->len : call->numbers[1];
    if (begin < 0 || begin > end || end > items->len)
        return refuse_index(call, end > items->len ? end : begin);
    return value_list(add_items(value_array_new(), items, begin, end));
}

static Value *add(const Call *call)
{
    GPtrArray *copy = copy_items(call->self);
    g_ptr_array_add(copy, value_ref(call->arguments[0]));
    return value_list(copy);
}

static Value *add_all(const Call *call)
{
    const GPtrArray *more = value_items(call->arguments[0]);
    if (more == NULL)
        return call_fail(call, "the argument is not a list");
    return value_list(add_items(copy_items(call->self), more, 0, more->len));
}

/* A number is an index. */
static Value *remove_item(const Call *call)
{
    const GPtrArray *items = value_items(call->self);
    int64_t index;
    if (!value_is_number(call->arguments[0]))
        index = find_item(items, call->arguments[0], false);
    else if (coerce_to_whole(call->arguments[0], &index, NULL) && (index < 0 || index >= items->len))
        return refuse_index(call, index);
    GPtrArray *copy = copy_items(call->self);
    if (index >= 0)
        g_ptr_array_remove_index(copy, (guint)index);
    return value_list(copy);
}

const Method LIST_METHODS[] = {
    {"size", "", size, false, METHOD_GLANCES},
    {"isEmpty", "", size, true, METHOD_GLANCES},
    {"get", "n", get_item, .effect = METHOD_GLANCES},
    {"contains", "v", .run = contains},
    {"indexOf", "v", index_of, .variant = false},
    {"lastIndexOf", "v", index_of, .variant = true},
    {"subList", "nn", .run = sublist},
    {"toArray", "", .run = sublist},
    {"add", "v", add, .effect = METHOD_CHANGES},
    {"addAll", "v", add_all, .effect = METHOD_CHANGES},
    {"remove", "v", remove_item, .effect = METHOD_CHANGES},
    {0},
};

static Value *get_member(const Call *call)
{
    Value *member = variables_find(value_members(call->self), call->texts[0]->data);
    if (call->variant)
        return value_boolean(member != NULL);
    return member != NULL ? value_ref(member) : call->count == 2 ? value_ref(call->arguments[1]) : value_null();
}

/* The variant is true for the keys, and false for the values. */
static Value *list_members(const Call *call)
{
    const GArray *members = value_members(call->self);
    GPtrArray *items = value_array_new();
    for (guint i = 0; i < members->len; i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        g_ptr_array_add(items, call->variant ? value_text(member->name) : value_ref(member->value));
    }
    return value_list(items);
}

static Value *contains_value(const Call *call)
{
    g_autoptr(Value) values = list_members(call);
    return value_boolean(find_item(value_items(values), call->arguments[0], false) >= 0);
}

/* With no second argument, it removes the key. */
static Value *put(const Call *call)
{
    const GArray *members = value_members(call->self);
    Value *pending = call->count == 2 ? value_ref(call->arguments[1]) : NULL;
    GArray *copy = variables_new();
    for (guint i = 0; i < members->len; i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        if (!text_equal(member->name, call->texts[0]))
            variables_add(copy, member->name, value_ref(member->value));
        else if (pending != NULL)
            variables_add(copy, member->name, g_steal_pointer(&pending));
    }
    if (pending != NULL)
        variables_add(copy, call->texts[0], pending);
    return value_map(copy);
}

const Method MAP_METHODS[] = {
    {"size", "", size, false, METHOD_GLANCES},
    {"isEmpty", "", size, true, METHOD_GLANCES},
    {"get", "s", get_member, false, METHOD_GLANCES},
    {"getOrDefault", "sv", get_member, false, METHOD_GLANCES},
    {"containsKey", "s", get_member, true, METHOD_GLANCES},
    {"containsValue", "v", .run = contains_value},
    {"keySet", "", list_members, .variant = true},
    {"values", "", list_members, .variant = false},
    {"put", "sv", put, .effect = METHOD_CHANGES},
    {"remove", "s", put, .effect = METHOD_CHANGES},
    {0},
};
