/* Which HTTP requests the audit log records, and under which names. */
#pragma once

#include "access/caller.h"

typedef struct {
    const char *routes; /* A glob for the method, a space and a route's pattern. */
    const char *name;
    bool has_dry_run;
    bool is_routine; /* For a client. It is recorded only under the token of an operator or an admin. */
} AuditedAction;

/* NULL if the route has no name. */
const AuditedAction *audited_action(const char *route);
/* Whatever only an operator or an admin may change is recorded, even if `action` is NULL. */
bool action_is_recorded(const AuditedAction *action, const char *method, Need need, const Caller *caller);
