/* The audit log: who has done what. Each entry is a note of its own, in any partition that can be written to, so it is
 * mirrored, moved and backed up like the rest, and rests on no one shard. */
#pragma once

#include "engine/engine.h"

#include <jansson.h>

/* Each namespace has these, and each is bounded by itself. So no flood of a lesser sort pushes out an operator's act.
 */
typedef enum {
    AUDIT_ACTS,
    AUDIT_CONTROLS,
    AUDIT_REFUSALS,
    AUDIT_SHELVES
} AuditShelf;

/* Stands in for a namespace in what only an admin of all may read. No name has a control character. */
#define AUDIT_OF_CLUSTER "\x01"

typedef struct {
    int64_t age;     /* Milliseconds. */
    int64_t entries; /* On each shelf. */
} AuditBounds;

/* Call it before any of the others. */
void audit_begin(Engine *engine, AuditBounds bounds);
/* For engine_free. */
void audit_clear(Engine *engine);

/* An entry whose act is under way. */
typedef struct AuditEntry AuditEntry;
/* Called once, later. With an error, the store may lack the entry. */
typedef void (*AuditDone)(void *data, const GError *error);

/* Takes `facts`, an object. `near`, which is optional, is the record that the act is about: the entry then needs no
 * other shard than the act does. */
AuditEntry *audit_open(Engine *engine, const Text *space, AuditShelf shelf, json_t *facts, const Address *near);
/* The entry's, to add to. */
json_t *audit_facts(AuditEntry *entry);
/* Stores it as it is, with the outcome "unknown", before its act begins. `done` is optional. */
void audit_announce(AuditEntry *entry, AuditDone done, void *data);
/* Stores and logs it with its outcome, and takes it. If it has been announced, `done`, which is optional, waits no
 * longer than a second for that. */
void audit_close(AuditEntry *entry, const char *outcome, AuditDone done, void *data);

/* Whether a refusal may have an entry in that log now. If so, `omitted` is how many have had none since the last one.
 */
bool audit_admits_refusal(Engine *engine, Text *space, int64_t *omitted);

/* The time of the oldest entry that may be shown. */
int64_t audit_horizon(Engine *engine);
