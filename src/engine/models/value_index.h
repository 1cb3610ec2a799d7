/* Which open processes have a variable of some name and value. Each lane keeps that in memory, for the names that have
 * lately been asked for. It reads the open processes once, and then follows its own commits, so nothing is stored.
 * It may name records that do not have the value, but leaves out none that does. */
#pragma once

#include "bpmn/value/value.h"
#include "store/store.h"

typedef struct ValueIndex ValueIndex;

/* From now on value_index_find on that store uses it. */
ValueIndex *value_index_new(Store *store);
void value_index_free(ValueIndex *index);
/* On any thread: the store may have writes that it has not seen. */
void value_index_outdate(ValueIndex *index);
/* On the lane's thread, after each commit. */
void value_index_note_writes(ValueIndex *index, const Write *writes, size_t count);

/* The same for all values that are value_equal. 0 for one that is not indexed: a null, a long text or a document. */
uint32_t value_index_digest(const Value *value);

typedef struct {
    Text *name;
    uint32_t digest;
    size_t most;
    bool builds; /* If the name is not indexed yet, it reads some more records for that. */
} ValueLookup;

/* Between nodes too. Of several holders' outcomes, the greatest counts. */
typedef enum {
    LOOKUP_FOUND,
    LOOKUP_UNBUILT,
    LOOKUP_TOO_MANY,
    LOOKUP_FAILED,
} LookupOutcome;

/* Appends the records in the store's focus to an array of Address. It may fail with no error, and its caller
 * must then do without. */
LookupOutcome value_index_find(Store *store, const ValueLookup *lookup, GArray *leads, GError **error);
