#include "api/http/instances/entry_views.h"

#include "api/http/instances/views.h"
#include "bpmn/flow/scopes.h"
#include "bpmn/value/forms.h"
#include "core/messages.h"

const char *entry_type_shown(const Entry *entry, bool has_tokens)
{
    if (entry->type == ENTRY_TOKEN_PLACED || entry->type == ENTRY_TOKEN_ENDED)
        return !has_tokens ? NULL : entry->type == ENTRY_TOKEN_PLACED ? "TokenPlaced" : "TokenEnded";
    /* A catalog keeps its deployments as variables of no token. */
    bool is_internal = entry->type == ENTRY_VARIABLE_SET && (entry->token == 0 || is_internal_name(entry->name));
    is_internal |= entry->type == ENTRY_STEP_INTERRUPTED && entry->step < 0;
    return is_internal ? NULL : ENTRY_TRAITS[entry->type].name;
}

/* A variable that is removed has no value. */
static void put_variable(GString *out, const Text *stored)
{
    g_autoptr(Value) value = stored == NULL || stored->data == NULL ? NULL : value_load(stored);
    if (value != NULL) {
        put_member(out, "value");
        value_write_plain(out, value);
    } else if (stored != NULL) {
        put_value(out, "value", stored->data == NULL ? stored : NULL);
    }
}

static void put_model_members(GString *out, const Entry *entry)
{
    static const char *const PROCESS_ENDS[] = {[PROCESS_COMPLETED] = "completed",
                                               [PROCESS_INTERRUPTED] = "cancelled",
                                               [PROCESS_DELETED] = "deleted",
                                               [PROCESS_CANCELLED] = "cancelled"};
    bool is_placed = entry->type == ENTRY_TOKEN_PLACED;
    maybe_text(out, "element", entry->element);
    maybe_role(out, is_placed ? ROLE_NONE : entry->role);
    maybe_text(out, "definition", entry->definition);
    maybe_int(out, "token", entry->token);
    maybe_int(out, "parent", entry->parent);
    if (is_placed && entry->role == TOKEN_COMPENSABLE)
        put_flag(out, "compensable", true);
    if (entry->type == ENTRY_ACTIVITY_LEFT)
        put_string(out, "ending", entry->status == ACTIVITY_CANCELLED ? "cancelled" : "completed");
    if (entry->type == ENTRY_PROCESS_ENDED)
        put_string(out, "ending", PROCESS_ENDS[CLAMP(entry->status, PROCESS_COMPLETED, PROCESS_CANCELLED)]);
    if (entry->type == ENTRY_VARIABLE_SET)
        put_variable(out, entry->detail);
}

void put_entry(GString *out, const Entry *entry, int64_t cursor)
{
    const Text *value = entry->type == ENTRY_VARIABLE_SET ? entry->detail : entry->value;
    put_object(out, NULL);
    put_string(out, "type", entry_type_shown(entry, true));
    put_time(out, "time", entry->time);
    maybe_int(out, "step", entry->type == ENTRY_RESTARTED ? 0 : MAX(entry->step, 0));
    maybe_int(out, "from", entry->type == ENTRY_STARTED ? 0 : entry->from);
    maybe_int(out, "cancelled", entry->type == ENTRY_STEP_CANCELLED ? entry->number : 0);
    maybe_text(out, "name", entry->name);
    maybe_text(out, "key", entry->key);
    maybe_text(out, "target", entry->type == ENTRY_STARTED ? NULL : entry->target);
    if (entry->value != NULL)
        put_value(out, "value", entry->value);
    put_model_members(out, entry);
    if (value != NULL && value->data == NULL) {
        g_autoptr(Text) place = text_printf("%" PRId64, cursor);
        put_text(out, "cursor", place);
    }
    if (entry->events != NULL)
        put_names(out, "events", entry->events);
    maybe_text(out, "build", entry->build);
    maybe_int(out, "attempt", entry->attempt);
    maybe_text(out, "agent", entry->agent);
    maybe_text(out, "version", entry->version);
    maybe_text(out, "instance", entry->instance);
    maybe_int(out, "event", entry->event);
    maybe_text(out, "kind", entry->incident.kind);
    maybe_text(out, "message", entry->incident.message);
    maybe_text(out, "stack", entry->incident.stack);
    maybe_time(out, "until", entry->until);
    maybe_text(out, "queue", entry->queue);
    maybe_time(out, "startAt", entry->start_at);
    if (entry->type == ENTRY_STARTED || entry->type == ENTRY_TASK_SCHEDULED || entry->type == ENTRY_CHILD_REQUESTED)
        maybe_int(out, "priority", entry->priority);
    if ((entry->type == ENTRY_TASK_FAILED || entry->type == ENTRY_TASK_TIMED_OUT) && entry->status)
        put_flag(out, "doubted", true);
    end_object(out);
}
