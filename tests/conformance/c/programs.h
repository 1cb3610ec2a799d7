/* The parts of the C agent. */
#pragma once

#include <pawl.h>

void add_tasks(pawl_agent *agent);
void add_workflows(pawl_agent *agent);

/* What the cases expect of a business error, a cancellation or a kill, in a workflow and in the client. */
static inline json_t *describe(const pawl_error *error)
{
    switch (error->kind) {
    case PAWL_FAILED:
        return json_pack("{s:s, s:s, s:O*}", "message", error->message, "code", error->code, "data",
                         json_object_get(error->value, "data"));
    case PAWL_CANCELLED:
        return json_pack("{s:O?}", "cancelled", error->value);
    case PAWL_KILLED:
        return json_string("killed");
    default:
        return json_string(error->kind == PAWL_REFUSED ? error->code : error->message);
    }
}

/* NULL if the object has no such string. */
static inline const char *text_at(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* A reference of the caller's own. */
static inline json_t *member(const json_t *object, const char *name)
{
    return json_incref(json_object_get(object, name));
}

/* The same, or no value if the object lacks it. */
static inline json_t *optional(const json_t *object, const char *name)
{
    return json_object_get(object, name) != NULL ? member(object, name) : pawl_none();
}
