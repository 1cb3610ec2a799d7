#include "base/reading.h"

#include <string.h>

static const msgpack_object *take(Reading *reading)
{
    static const msgpack_object MISSING = {.type = MSGPACK_OBJECT_EXT};
    if (reading->left == 0)
        return &MISSING;
    reading->left--;
    return reading->next++;
}

Reading reading_of(const msgpack_object *array, bool *is_bad)
{
    if (array->type == MSGPACK_OBJECT_ARRAY)
        return (Reading){array->via.array.ptr, array->via.array.size, is_bad};
    *is_bad = true;
    return (Reading){.is_bad = is_bad};
}

Reading take_array(Reading *reading)
{
    return reading_of(take(reading), reading->is_bad);
}

int64_t take_int(Reading *reading)
{
    int64_t number = 0;
    *reading->is_bad |= !unpack_int(take(reading), &number);
    return number;
}

msgpack_object_bin take_bytes(Reading *reading)
{
    const msgpack_object *value = take(reading);
    /* msgpack-c gives no pointer for no bytes. */
    if (value->type == MSGPACK_OBJECT_BIN && value->via.bin.size > 0)
        return value->via.bin;
    if (value->type == MSGPACK_OBJECT_STR && value->via.str.size > 0)
        return (msgpack_object_bin){value->via.str.size, value->via.str.ptr};
    *reading->is_bad |= value->type != MSGPACK_OBJECT_BIN && value->type != MSGPACK_OBJECT_STR;
    return (msgpack_object_bin){0, ""};
}

Text *take_text(Reading *reading)
{
    if (reading->left > 0 && reading->next->type == MSGPACK_OBJECT_NIL) {
        take(reading);
        return NULL;
    }
    msgpack_object_bin bytes = take_bytes(reading);
    return text_new(bytes.ptr, bytes.size);
}

void take_fixed(Reading *reading, void *into, size_t size)
{
    msgpack_object_bin bytes = take_bytes(reading);
    *reading->is_bad |= bytes.size != size;
    memset(into, 0, size);
    memcpy(into, bytes.ptr, MIN(bytes.size, size));
}
