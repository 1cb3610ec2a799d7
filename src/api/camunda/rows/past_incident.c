/* Historic incidents. */
#include "api/camunda/rows/kinds.h"

#define PAST (((const IncidentItem *)row->item)->past)

static void list_chain(const Row *source, Sink *sink, const HistoricIncident *past)
{
    IncidentItem item = {past->step, 0, 0, past->is_external, past->message, past->job_definition, past};
    Row row;
    for (HistoricPlace place = past->place;;) {
        bool is_there = row_of_past(&row, source, &place);
        row.element = item.call == 0 ? past->element : row.element;
        row.start = past->start;
        row.end = past->end;
        row.has_ended = past->end != 0;
        row.is_incident = true;
        row.item = &item;
        if (is_there)
            sink->take(sink, &row);
        const HistoricActivity *call = place.process->call;
        if (call == NULL)
            break;
        item.cause_call = item.call;
        item.call = call->token;
        place = (HistoricPlace){call->process, call, call->execution};
    }
}

void list_past_incidents(const Row *source, Sink *sink)
{
    for (guint i = 0; i < source->history->incidents->len; i++)
        list_chain(source, sink, source->history->incidents->pdata[i]);
}

PRIVATE_READER(read_is_resolved, value_boolean(PAST->is_resolved))
PRIVATE_READER(read_is_deleted, value_boolean(row->has_ended && !PAST->is_resolved))
PRIVATE_READER(read_state, cell_number(!row->has_ended ? 0 : PAST->is_resolved ? 1 : 2))

static const Column COLUMNS[] = {
    SHOWN("createTime", read_start, DATE | BIRTH, SORT("createTime"), BELOW("createTimeBefore"),
          ABOVE("createTimeAfter")),
    SHOWN("endTime", read_end, DATE, SORT("endTime"), BELOW("endTimeBefore"), ABOVE("endTimeAfter")),
    SHOWN("open", read_is_open, FLAG | OF_INCIDENT, WITH("open")),
    SHOWN("resolved", read_is_resolved, FLAG, WITH("resolved")),
    SHOWN("deleted", read_is_deleted, FLAG, WITH("deleted")),
    SHOWN("historyConfiguration", read_null, TEXT, NO_USES),
    HIDDEN(read_state, NUMBER, SORT("incidentState")),
    {0},
};

const Kind PAST_INCIDENT_ROWS = {
    .parts = {INCIDENT_COLUMNS, COLUMNS, OWNER_COLUMNS, PAST_COLUMNS, TENANT_COLUMNS},
    .list_history = list_past_incidents,
    .indexes = {&RUNS_WITH_INCIDENTS, &ALL_PROCESSES},
};
