/* Checksums of entries, snapshots and large values, in a form that a release without them reads as before.
 *
 * A seal is one more pair in a stored struct. It has the index of an integer field and 30 bits of a CRC-32, as an int
 * 32, and the field's real pair follows at once, so a reader that lets the last one win never sees it. A large value's
 * seal is a part of its chunk's number. What was stored without a seal is taken as it is. */
#pragma once

#include "base/write.h"

#include <stddef.h>

#define SEAL_SIZE 6
/* Its time, since skim_entry wants the type first. */
#define ENTRY_SEALED_FIELD 1

/* In order of trust, so that a whole has the least of its parts. Readers also give SEAL_BAD for what they cannot read.
 */
typedef enum {
    SEAL_BAD,
    SEAL_ABSENT,
    SEAL_GOOD
} Seal;

/* Appends a blank seal, and returns its place. */
size_t seal_reserve(GString *out, unsigned field);
/* Has it cover all of `out` from `start` on. */
void seal_close(GString *out, size_t start, size_t place);
/* The bytes begin with a struct. `field` is 0 or 1. */
Seal seal_check(const char *bytes, size_t size, unsigned field);
/* Whether a field's value can be a seal. */
bool seal_is_number(int64_t number);

/* The number for a chunk with `value`, which is to be the next one of that write. */
uint64_t seal_chunk_number(const Write *write, const Text *value);
bool seal_chunk_holds(uint64_t number, const Text *value);
