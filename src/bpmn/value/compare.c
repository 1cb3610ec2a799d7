#include "base/containers.h"
#include "bpmn/value/internal.h"

#include <math.h>

static bool equal_at(const Value *a, const Value *b, int depth);

static bool items_equal(const GPtrArray *a, const GPtrArray *b, int depth)
{
    if (b == NULL || a->len != b->len)
        return false;
    for (guint i = 0; i < a->len; i++)
        if (!equal_at(a->pdata[i], b->pdata[i], depth + 1))
            return false;
    return true;
}

static bool members_equal(const GArray *a, const GArray *b, int depth)
{
    if (b == NULL || a->len != b->len)
        return false;
    g_autoptr(GHashTable) by_name = text_table_new(NULL);
    for (guint i = 0; i < b->len; i++) {
        const NamedValue *member = &g_array_index(b, NamedValue, i);
        g_hash_table_insert(by_name, text_ref(member->name), member->value);
    }
    for (guint i = 0; i < a->len; i++) {
        const NamedValue *member = &g_array_index(a, NamedValue, i);
        const Value *other = g_hash_table_lookup(by_name, member->name);
        if (other == NULL || !equal_at(member->value, other, depth + 1))
            return false;
    }
    return true;
}

static bool equal_at(const Value *a, const Value *b, int depth)
{
    int order;
    if (a->is_null || b->is_null)
        return a->is_null && b->is_null;
    if (value_compare(a, b, &order))
        return order == 0;
    if (a->type != b->type || a->type == VALUE_DOUBLE)
        return false;
    if (depth < OPENED_DEPTH_MAX && value_items(a) != NULL)
        return items_equal(value_items(a), value_items(b), depth);
    if (depth < OPENED_DEPTH_MAX && value_members(a) != NULL)
        return members_equal(value_members(a), value_members(b), depth);
    return text_equal(value_content(a), value_content(b));
}

bool value_equal(const Value *a, const Value *b)
{
    return equal_at(a, b, 0);
}

/* Exactly, although the whole number may not be a double. */
static int compare_mixed(int64_t whole, double real)
{
    if ((double)whole != real)
        return COMPARE((double)whole, real);
    return real >= 0x1p63 ? -1 : COMPARE(whole, (int64_t)real);
}

static int compare_numbers(const Value *a, const Value *b)
{
    if (a->type == VALUE_DOUBLE)
        return b->type == VALUE_DOUBLE ? COMPARE(a->real, b->real) : -compare_mixed(b->whole, a->real);
    return b->type == VALUE_DOUBLE ? compare_mixed(a->whole, b->real) : COMPARE(a->whole, b->whole);
}

bool value_compare(const Value *a, const Value *b, int *order)
{
    if (value_is_number(a) && value_is_number(b)) {
        if (isnan(value_as_double(a)) || isnan(value_as_double(b)))
            return false;
        *order = compare_numbers(a, b);
        return true;
    }
    if (a->is_null || b->is_null || a->type != b->type)
        return false;
    if (a->type == VALUE_STRING) {
        int start = memcmp(a->content->data, b->content->data, MIN(a->content->size, b->content->size));
        *order = start != 0 ? COMPARE(start, 0) : COMPARE(a->content->size, b->content->size);
        return true;
    }
    if (a->type != VALUE_DATE && a->type != VALUE_BOOLEAN)
        return false;
    *order = COMPARE(a->whole, b->whole);
    return true;
}
