#pragma once

#include "engine/audit/audit.h"

struct Audit {
    AuditBounds bounds;
    int64_t last_order;
    int64_t unpruned; /* Entries that this node has added since it last began to prune. */
    bool is_pruning;
    GHashTable *refusals; /* By namespace. */
};

/* Gives the entry at that address a value or, with NULL, removes it. */
Command audit_command(const Text *space, const char *topic, const Address *address, int64_t order, Text *value);

void pruning_begin(Engine *engine);
void pruning_note_entry(Engine *engine);
