/* A record as bytes. Its body is a run of MessagePack values:
 *
 *     BODY_FORMAT, the snapshot (bin), entry, entry, ...
 *
 * The snapshot is a run of pairs, a Section and a struct (see schema.h), and is empty in a young record. A write
 * appends entries. Once they outweigh the snapshot they become a history chunk, and a new snapshot replaces the body.
 * An earlier run at the same address is a chunk that holds a body with only the run's own fields.
 * Each entry and each snapshot has a checksum (see seal.h). */
#pragma once

#include "core/record.h"

#define BODY_FORMAT 1

/* Stored. */
typedef enum {
    SECTION_RECORD,
    SECTION_STEP,
    SECTION_EVENT,
    SECTION_MESSAGE,
    SECTION_RECEIPT,
    SECTION_TOKEN,
    SECTION_VARIABLE,
    SECTION_GAP,
} Section;

/* Reads a body. Values in chunks are left as stubs; those that the record still needs go to `stubs` unless that is
 * NULL. Sets PAWL_ERROR_DAMAGED if it cannot. */
Record *record_decode(const Address *address, int64_t revision, const char *body, size_t size, GPtrArray *stubs,
                      GError **error);

/* The same for a record with no changes of its own, which it takes, and the entries that have been appended since. */
Record *record_catch_up(Record *record, int64_t revision, const char *entries, size_t size, GPtrArray *stubs,
                        GError **error);

/* Whether it begins like a body, but has a later format. */
bool body_is_newer(const char *body, size_t size);
/* False only if a record with that body has no chunks. Most have none. */
bool body_may_have_chunks(const char *body, size_t size);

/* Applies an entry and adds it to the next write. */
void record_append(Record *record, const Entry *entry);
/* Moves the finished run into chunks, to make room for the next. */
void record_archive_run(Record *record);

bool record_has_changes(const Record *record);
/* Hands over what has changed. The record goes on as if that write were committed. */
Write record_take_write(Record *record, int64_t now);
/* Roughly how much memory it takes. */
size_t record_weight(const Record *record);

ChunkName history_chunk_name(int64_t ordinal, int64_t page);
