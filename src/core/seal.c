#include "core/seal.h"

#include "base/containers.h"

#include <libdeflate.h>
#include <string.h>

/* MessagePack's first bytes. */
#define MAP16 0xde
#define INT32 0xd2

#define SEAL_BITS 30U
/* Below the top bit, which marks it as sealed, a chunk's number has these. */
#define CHUNK_SUM_BITS 20U
#define CHUNK_REVISION_BITS 27U
#define CHUNK_INDEX_BITS 16U
#define CHUNK_SUM_SHIFT (CHUNK_REVISION_BITS + CHUNK_INDEX_BITS)
#define CHUNK_IS_SEALED ((uint64_t)1 << 63U)

static uint64_t low_bits(uint64_t number, unsigned count)
{
    return number & (((uint64_t)1 << count) - 1);
}

/* In the order in which it is stored. */
static uint32_t sum_around(const char *bytes, size_t size, size_t place)
{
    uint32_t sum = libdeflate_crc32(0, bytes, place + 1);
    sum = libdeflate_crc32(sum, bytes + place + SEAL_SIZE, size - place - SEAL_SIZE);
    return GUINT32_TO_BE((uint32_t)low_bits(sum, SEAL_BITS) | (uint32_t)1 << 31U);
}

size_t seal_reserve(GString *out, unsigned field)
{
    g_string_append_len(out, (const char[SEAL_SIZE]){(char)field, (char)INT32}, SEAL_SIZE);
    return out->len - SEAL_SIZE;
}

void seal_close(GString *out, size_t start, size_t place)
{
    uint32_t sum = sum_around(out->str + start, out->len - start, place - start);
    memcpy(out->str + place + 2, &sum, sizeof sum);
}

Seal seal_check(const char *bytes, size_t size, unsigned field)
{
    /* Field 0 of an entry is its type, and so a pair of two bytes. */
    size_t place = (size > 0 && (uint8_t)bytes[0] == MAP16 ? 3 : 1) + (size_t)2 * field;
    if (size < place + SEAL_SIZE || (uint8_t)bytes[place + 1] != INT32)
        return SEAL_ABSENT;
    uint32_t sum = sum_around(bytes, size, place);
    return memcmp(bytes + place + 2, &sum, sizeof sum) == 0 ? SEAL_GOOD : SEAL_BAD;
}

bool seal_is_number(int64_t number)
{
    return number >= INT32_MIN && number < INT32_MIN + ((int64_t)1 << SEAL_BITS);
}

static uint64_t sum_value(const Text *value)
{
    return low_bits(libdeflate_crc32(0, value->data, value->size), CHUNK_SUM_BITS);
}

uint64_t seal_chunk_number(const Write *write, const Text *value)
{
    return CHUNK_IS_SEALED | sum_value(value) << CHUNK_SUM_SHIFT |
           low_bits((uint64_t)write->revision, CHUNK_REVISION_BITS) << CHUNK_INDEX_BITS |
           low_bits(array_size(write->chunks), CHUNK_INDEX_BITS);
}

bool seal_chunk_holds(uint64_t number, const Text *value)
{
    return (number & CHUNK_IS_SEALED) == 0 || low_bits(number >> CHUNK_SUM_SHIFT, CHUNK_SUM_BITS) == sum_value(value);
}
