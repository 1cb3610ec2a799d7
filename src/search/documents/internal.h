/* What the files of this folder share. */
#pragma once

#include "base/fragment.h"
#include "core/outline.h"
#include "search/documents/document.h"

struct Document {
    StoredRecord stored; /* With the run's own body, if it is an earlier one. */
    Outline outline;
    GError *error; /* The first failure to read. From then on it may lack values. */

    /* Each is NULL until it is needed. */
    const Record *record;
    Record *decoded; /* `record`, unless that is borrowed. */
    Record *replica; /* Its processes and their variables, from its history. */
    bool is_replica_whole;
    Text *space;
    GHashTable *values; /* Text by the number of its chunk. */
};

/* The finished outline. */
const Outline *document_outline(Document *document);
/* NULL unless the run is open. Large values are stubs. */
const Record *document_open_record(Document *document);
/* A text's bytes, read from its chunk if need be. They last as long as the document. */
Fragment document_load(Document *document, Span span);

/* Visits the `wanted` entries of one page of its history. The page that outline.pages names is the latest entries. */
typedef void (*EntryVisitor)(void *context, EntryType type, const Skim *entry);
void document_visit_page(Document *document, int64_t page, const bool wanted[ENTRY_TYPES], EntryVisitor visit,
                         void *context);

/* Goes through the values of a field. Each function that takes one returns false once a visitor has. */
typedef struct {
    Document *document;
    const Field *field;
    bool goes_below; /* The fields below it are wanted too. */
    bool wants_only_strings;
    ScalarVisitor visit;
    FieldVisitor visit_named; /* In place of `visit`. */
    /* Optional. False if no string that is a part of these bytes would make a difference to `visit`. */
    bool (*may_matter)(void *context, Fragment bytes);
    void *context;

    /* Where it is. */
    guint depth;
    int nesting;
    const Field *below; /* For `visit_named`, once it is below `field`. */
    Fragment tagged;    /* The whole JSON text, if it may have tags. */
    bool is_in_reference;
} FieldWalk;

static inline bool walk_passes_over(const FieldWalk *walk, Fragment bytes)
{
    return walk->may_matter != NULL && !walk->may_matter(walk->context, bytes);
}

bool walk_field(FieldWalk *walk);
/* For every field but FIELD_TEXT. `walk->field` is not used. */
bool walk_all_fields(const FieldWalk *walk);

/* Takes `scalar`. */
bool walk_scalar(FieldWalk *walk, Value *scalar);
/* These two visit nothing for none. */
bool walk_string(FieldWalk *walk, Span span);
bool walk_time(FieldWalk *walk, int64_t time);
bool walk_json(FieldWalk *walk, Fragment json);
/* Goes into a member whose value `walk_inside` walks, if it is on the path or below its end. */
bool walk_member(FieldWalk *walk, Fragment name, bool (*walk_inside)(FieldWalk *walk, const void *value),
                 const void *value);
bool walk_value(FieldWalk *walk, const Value *value);

bool walk_variables(FieldWalk *walk);
bool walk_business_keys(FieldWalk *walk);
bool walk_steps(FieldWalk *walk);
bool walk_incidents(FieldWalk *walk);
bool walk_errors(FieldWalk *walk);
bool walk_tasks(FieldWalk *walk);
