/* What callers make of a decision's rows. */
#include "base/error.h"
#include "bpmn/dmn/logic.h"

ValueType dmn_type_of_output(const DmnLogic *logic, const Text *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(logic->output_types, name));
}

bool dmn_output_is_typed(const DmnDecision *decision, const Text *name)
{
    return decision->logic->policy > HIT_COLLECT || dmn_type_of_output(decision->logic, name) != VALUE_NULL;
}

static Value *map_of(const GArray *row)
{
    GArray *members = variables_new();
    for (guint i = 0; i < row->len; i++) {
        const NamedValue *entry = &g_array_index(row, NamedValue, i);
        variables_add(members, entry->name, value_ref(entry->value));
    }
    return value_map(members);
}

static Value *collect_entries(const GPtrArray *rows, GError **error)
{
    g_autoptr(GPtrArray) items = value_array_new();
    const Text *name = NULL;
    for (guint i = 0; i < rows->len; i++) {
        const GArray *row = rows->pdata[i];
        for (guint j = 0; j < row->len; j++) {
            const NamedValue *entry = &g_array_index(row, NamedValue, j);
            if (name != NULL && !text_equal(name, entry->name)) {
                fail(error, PAWL_ERROR_PROCESS,
                     "ENGINE-22002 The decision result mapper 'collectEntries' needs the values of one output, but "
                     "there are those of '%s' and '%s'",
                     name->data, entry->name->data);
                return NULL;
            }
            name = entry->name;
            g_ptr_array_add(items, value_ref(entry->value));
        }
    }
    return value_list(g_steal_pointer(&items));
}

static Value *refuse_several(GError **error, const char *mapper, const char *code, guint count, const char *what)
{
    fail(error, PAWL_ERROR_PROCESS,
         "ENGINE-22001 The decision result mapper '%s' failed: %s The result has %u %s, and may have one only", mapper,
         code, count, what);
    return NULL;
}

Value *dmn_map_result(const GPtrArray *rows, ResultMapping mapping, GError **error)
{
    if (mapping == MAP_COLLECT_ENTRIES)
        return collect_entries(rows, error);
    if (mapping == MAP_RESULT_LIST) {
        GPtrArray *items = value_array_new();
        for (guint i = 0; i < rows->len; i++)
            g_ptr_array_add(items, map_of(rows->pdata[i]));
        return value_list(items);
    }
    const char *mapper = mapping == MAP_SINGLE_ENTRY ? "singleEntry" : "singleResult";
    if (rows->len != 1)
        return rows->len == 0 ? value_null() : refuse_several(error, mapper, "DMN-01011", rows->len, "rows");
    const GArray *row = rows->pdata[0];
    if (mapping == MAP_SINGLE_RESULT)
        return map_of(row);
    if (row->len != 1)
        return row->len == 0 ? value_null() : refuse_several(error, mapper, "DMN-01010", row->len, "entries");
    return value_ref(g_array_index(row, NamedValue, 0).value);
}
