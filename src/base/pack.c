#include "base/pack.h"

#include "base/limits.h"

#include <msgpack/unpack_define.h>

#define EXACT_INTEGER_MAX 9007199254740992.0

static inline int append(void *target, const char *bytes, size_t size)
{
    GString *out = target;
    if (out->len + size >= out->allocated_len) {
        g_string_append_len(out, bytes, (gssize)size);
    } else if (size > 0) {
        memcpy(out->str + out->len, bytes, size);
        out->len += size;
        out->str[out->len] = '\0';
    }
    return 0;
}

#define PACKER(out) (&(msgpack_packer){.data = (out), .callback = append})

void pack_nil(GString *out)
{
    msgpack_pack_nil(PACKER(out));
}

void pack_int(GString *out, int64_t number)
{
    msgpack_pack_int64(PACKER(out), number);
}

void pack_real(GString *out, double number)
{
    msgpack_pack_double(PACKER(out), number);
}

void pack_array(GString *out, size_t count)
{
    msgpack_pack_array(PACKER(out), count);
}

void pack_map(GString *out, size_t count)
{
    msgpack_pack_map(PACKER(out), count);
}

void pack_bytes(GString *out, const void *bytes, size_t size)
{
    msgpack_pack_bin_with_body(PACKER(out), bytes, size);
}

void pack_string(GString *out, const char *string)
{
    msgpack_pack_str_with_body(PACKER(out), string, strlen(string));
}

void pack_text(GString *out, const Text *text)
{
    if (text == NULL)
        pack_nil(out);
    else
        msgpack_pack_str_with_body(PACKER(out), text->data, text->size);
}

size_t pack_array_begin(GString *out)
{
    pack_array(out, UINT32_MAX);
    return out->len - sizeof(uint32_t);
}

void pack_array_end(GString *out, size_t place, size_t count)
{
    uint32_t big_endian = GUINT32_TO_BE((uint32_t)count);
    memcpy(out->str + place, &big_endian, sizeof big_endian);
}

void unpacker_init(Unpacker *unpacker, const void *bytes, size_t size)
{
    *unpacker = (Unpacker){.bytes = bytes, .size = size};
    if (!msgpack_zone_init(&unpacker->zone, MSGPACK_ZONE_CHUNK_SIZE))
        g_error("out of memory");
}

void unpacker_clear(Unpacker *unpacker)
{
    msgpack_zone_destroy(&unpacker->zone);
}

/* The library's own parser, with callbacks that only count: once for each value, and once as it joins a container. */
#define msgpack_unpack_struct(name) struct counter##name
#define msgpack_unpack_func(type, name) static inline type counter##name
#define msgpack_unpack_callback(name) COUNT_CALL
#define COUNT_CALL(calls, ...) count_call(calls, ##__VA_ARGS__)
#define msgpack_unpack_object int
#define msgpack_unpack_user size_t

static inline int count_call(size_t *calls, ...)
{
    ++*calls;
    return 0;
}

#include <msgpack/unpack_template.h>

bool unpacker_next(Unpacker *unpacker, msgpack_object *value)
{
    /* Count first, because unpacking reserves whatever an array's head claims. */
    struct counter_context counter;
    size_t end = unpacker->offset;
    counter.user = 0;
    counter_init(&counter);
    if (end > unpacker->size || counter_execute(&counter, unpacker->bytes, unpacker->size, &end) <= 0 ||
        counter.user / 2 > FRAME_VALUES_MAX)
        return false;
    msgpack_zone_clear(&unpacker->zone);
    return msgpack_unpack(unpacker->bytes, unpacker->size, &unpacker->offset, &unpacker->zone, value) > 0;
}

bool unpack_real(const msgpack_object *value, double *number)
{
    switch (value->type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        *number = (double)value->via.u64;
        return true;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        *number = (double)value->via.i64;
        return true;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        *number = value->via.f64;
        return true;
    default:
        return false;
    }
}

bool unpack_int(const msgpack_object *value, int64_t *number)
{
    if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
        (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 <= INT64_MAX)) {
        *number = value->via.i64;
        return true;
    }
    double real;
    if (!unpack_real(value, &real) || !(real >= -EXACT_INTEGER_MAX && real <= EXACT_INTEGER_MAX))
        return false;
    *number = (int64_t)real;
    return (double)*number == real;
}

bool unpack_is(const msgpack_object *value, const char *string)
{
    return value->type == MSGPACK_OBJECT_STR && value->via.str.size == strlen(string) &&
           memcmp(value->via.str.ptr, string, value->via.str.size) == 0;
}
