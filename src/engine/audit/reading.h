/* Where the audit log lies in the store. The functions block, like a query. */
#pragma once

#include "engine/audit/audit.h"

/* An entry's hint has this many times its time as its order, and more for each that came before it in a millisecond. */
#define AUDIT_ORDERS_PER_MILLISECOND 1000

/* The notes' topic for each shelf. */
extern const char *const AUDIT_TOPICS[AUDIT_SHELVES];

/* The shelves that have entries, of one namespace or, with NULL, of all. */
GArray *query_audit_shelves(Store *store, const Text *space, GError **error);
/* The namespace that a shelf belongs to. */
Text *audit_shelf_space(const Text *group);

typedef struct AuditWalk AuditWalk;
struct AuditWalk {
    /* Returns false to stop after that entry. */
    bool (*visit)(AuditWalk *walk, json_t *entry);
    void *context;
    HintKey after; /* It goes back in time from here, and leaves this where to go on. */
    int64_t since;
    size_t batch; /* How many entries to fetch at a time. */
    bool has_ended;
};

bool query_audit(Store *store, const GArray *shelves, AuditWalk *walk, GError **error);
