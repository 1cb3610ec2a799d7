/* Takes back the entries since a mark, in time that grows with them and not with the record.
 * Between the mark and its end no write may be taken, no receipt given and no message settled. */
#pragma once

#include "core/tokens.h"

struct Undo {
    Record before; /* Only its stored fields and its hints are its own. */
    size_t tail_size;
    guint chunks;
    guint hints;
    guint tallies;
    /* What has a higher number is new, and needs no notes. */
    int64_t last_step;
    int64_t last_token;
    GArray *notes;
};

/* Marks do not nest. Each ends with one of the other two calls. */
void record_mark(Record *record, Undo *undo);
void record_keep(Record *record);
void record_roll_back(Record *record);

/* Call these before a change. They do nothing without a mark. */
void undo_note_step(Record *record, const Step *step);
void undo_note_token(Record *record, const Token *token);
void undo_note_variable(Record *record, int64_t scope, Text *name);
void undo_note_event(Record *record, int64_t number);
