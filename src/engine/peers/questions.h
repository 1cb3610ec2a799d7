/* What a view asks of a partition's holder. A question is one MessagePack array that begins with its kind, and an
 * answer is a run of arrays, its rows. Both are the same for this node's own lanes and for a peer's. */
#pragma once

#include "base/reading.h"
#include "store/store.h"

/* Nodes of different releases talk to each other, so new ones go at the end. */
typedef enum {
    /* [piece, ...] gives rows of: piece, revision, bytes or nil. */
    QUESTION_PIECES,
    /* An address gives: kind, number. */
    QUESTION_CHUNK_NAMES,
    /* [group, ...], after, until, limit, whether that is each group's, [prefix, ...], [unwanted group, ...] gives: the
     * group's index, key. Or for any other group under those prefixes: -1, key, group. */
    QUESTION_HINTS,
    /* [prefix, ...] gives: the prefix's index, group, count. */
    QUESTION_COUNTS,
    /* It has no fields and no rows. */
    QUESTION_TIDY,
    /* Prefix, width, from gives: group, time, item, amount. */
    QUESTION_TALLIES,
    /* The next three give the rows of surveys.h. Cursors, and for how many milliseconds the lane must commit nothing:
     * gives the records that have changed past those. */
    QUESTION_RECORDS,
    /* Cursors: gives the damage of the same records, and the hints that they want. */
    QUESTION_INSPECTIONS,
    /* Group, after: gives the hints that their records do not want. */
    QUESTION_STRAYS,
    /* A write that removes a damaged record. It has no rows. */
    QUESTION_DISCARD,
    /* The members of a ValueLookup give one row: a LookupOutcome, [address, ...]. */
    QUESTION_VALUES,
    QUESTION_KINDS
} QuestionKind;

/* A record's body, or one of its chunks. */
typedef struct {
    Address address;
    ChunkName chunk;
} Piece;

#define PIECE_BODY ((ChunkName){.kind = -1})

static inline GArray *pieces_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Piece));
}

void pack_piece(GString *out, const Piece *piece);
Piece take_piece(Reading *fields);

/* QUESTION_KINDS if it has none. */
QuestionKind question_kind(const Text *question);
/* Appends the rows for the store's focus. Of many pieces, it leaves out those that would make the answer large. */
bool question_answer(const Text *question, Store *store, GString *rows, GError **error);
