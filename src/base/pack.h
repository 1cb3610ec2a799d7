/* MessagePack through msgpack-c: writing to a GString, and reading with limits. */
#pragma once

#include "base/text.h"

#include <msgpack.h>

void pack_nil(GString *out);
void pack_int(GString *out, int64_t number);
void pack_real(GString *out, double number);
void pack_array(GString *out, size_t count);
void pack_map(GString *out, size_t count);
void pack_bytes(GString *out, const void *bytes, size_t size);
void pack_string(GString *out, const char *string);
/* A string, or nil for NULL. */
void pack_text(GString *out, const Text *text);

/* Writes the head of an array whose length is not known yet, and returns the place for pack_array_end. */
size_t pack_array_begin(GString *out);
void pack_array_end(GString *out, size_t place, size_t count);

/* Reads one value after another from borrowed bytes. */
typedef struct {
    const char *bytes;
    size_t size;
    size_t offset;
    msgpack_zone zone;
} Unpacker;

void unpacker_init(Unpacker *unpacker, const void *bytes, size_t size);
void unpacker_clear(Unpacker *unpacker);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unpacker, unpacker_clear)

static inline bool unpacker_has_more(const Unpacker *unpacker)
{
    return unpacker->offset < unpacker->size;
}

/* `value` lasts until the next call. Returns false for bytes that are malformed or cut short, and for a value that
 * is made of more than FRAME_VALUES_MAX others. */
bool unpacker_next(Unpacker *unpacker, msgpack_object *value);

/* An integer, also one that was sent as a float. */
bool unpack_int(const msgpack_object *value, int64_t *number);
bool unpack_real(const msgpack_object *value, double *number);
bool unpack_is(const msgpack_object *value, const char *string);
