/* Which HTTP requests the audit log records, and under which names. */
#pragma once

#include "access/caller.h"

#include <jansson.h>

typedef enum {
    RECORDED_ALWAYS,
    RECORDED_UNLESS_DRY,
    RECORDED_IF_REPAIR,
    RECORDED_OF_OPERATORS, /* It is routine for a client, and counts only under an operator's or an admin's token. */
} Recorded;

typedef struct {
    const char *routes; /* A glob for the method, a space and a route's pattern. */
    const char *name;
    Recorded when;
} AuditedAction;

/* NULL if the route has no name. */
const AuditedAction *audited_action(const char *route);
/* Whatever only an operator or an admin may change is recorded, even if `action` is NULL. */
bool action_is_recorded(const AuditedAction *action, const char *method, Need need, const Caller *caller);
/* Whether those arguments make it a read. */
bool action_only_looks(const AuditedAction *action, const json_t *arguments);
