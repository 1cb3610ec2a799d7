/* What the audit log says of a request, whichever API has brought it. */
#pragma once

#include "access/caller.h"
#include "engine/audit/audit.h"

typedef struct {
    const Caller *caller; /* NULL if it has shown no good token. */
    const char *peer;
    const char *api;
    const Text *space; /* The request's, if it has got that far. */
    Need need;
    const char *action;
    const char *target;      /* These three are optional. */
    const json_t *arguments; /* Only the members that are known to be neither payload nor secret are kept. */
    const Address *near;
} Deed;

AuditEntry *deed_open(Engine *engine, const Deed *deed);
/* For a target that is known only once the act is done. */
void deed_set_target(AuditEntry *entry, const char *target);
/* Records that it was not let through, unless too many have been refused lately. */
void deed_refuse(Engine *engine, const Deed *deed, const char *code);
