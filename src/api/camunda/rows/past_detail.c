/* Historic details: each value that a variable has had. */
#include "api/camunda/rows/kinds.h"

#define ITEM ((const VariableItem *)row->item)

static void list_updates(const Row *source, Sink *sink)
{
    Row row;
    VariableItem item;
    for (guint i = 0; i < source->history->updates->len; i++) {
        const HistoricUpdate *update = source->history->updates->pdata[i];
        if (!row_of_past_variable(&row, source, &item, update->variable))
            continue;
        item.value = update->value;
        item.update = update;
        item.number = i + 1;
        row.start = update->time;
        sink->take(sink, &row);
    }
}

/* The typed form begins with the type, which has another name here. */
static void put_update_value(GString *out, const Row *row)
{
    size_t start = out->len;
    put_variable_value(out, row);
    g_string_overwrite(g_string_insert(out, (gssize)(start + strlen(",\"")), "variable"), start, ",\"variableType\"");
}

PRIVATE_READER(read_own_id, cell_made(text_printf("%s.d%" PRId64, id_format(&row->run).text, ITEM->number)))
PRIVATE_READER(read_kind, value_string("variableUpdate"))
PRIVATE_READER(read_occurrence, cell_number(ITEM->number))
PRIVATE_READER(read_revision, cell_number(ITEM->update->revision))
PRIVATE_READER(read_is_initial, value_boolean(ITEM->update->is_initial))

static const Column COLUMNS[] = {
    SHOWN("id", read_own_id, TEXT | BY_RUN, IS("detailId")),
    SHOWN("type", read_kind, TEXT, MEANS("variableUpdates", "variableUpdate")),
    SHOWN("activityInstanceId", read_activity, TEXT | BY_RUN, IS("activityInstanceId")),
    SHOWN("taskId", read_task, TEXT | BY_RUN, IS("taskId"), WITHOUT("excludeTaskDetails")),
    SHOWN("time", read_start, DATE | BIRTH, SORT("time"), AT_MOST("occurredBefore"), AT_LEAST("occurredAfter")),
    SHOWN("variableName", read_name, TEXT, SORT("variableName")),
    HIDDEN(read_name, TEXT | CASELESS, LIKE("variableNameLike")),
    SHOWN("variableInstanceId", read_variable_id, TEXT | BY_RUN, IS("variableInstanceId")),
    SHOWN("revision", read_revision, NUMBER, SORT("variableRevision")),
    SHOWN("initial", read_is_initial, FLAG, WITH("initial")),
    SHOWN("userOperationId", read_null, TEXT, NO_USES),
    SHOWN("errorMessage", read_null, TEXT, NO_USES),
    HIDDEN(read_variable_type, TEXT | CASELESS, SORT("variableType"), IN("variableTypeIn")),
    HIDDEN(read_occurrence, NUMBER, SORT("occurrence")),
    {0},
};

const Kind PAST_DETAIL_ROWS = {
    .parts = {COLUMNS, OWNER_COLUMNS, PAST_COLUMNS, CMMN_COLUMNS, TENANT_COLUMNS},
    .put_more = put_update_value,
    .list_history = list_updates,
    .indexes = {&ALL_PROCESSES},
    .missing = "Historic detail with Id '%s' does not exist.",
};
