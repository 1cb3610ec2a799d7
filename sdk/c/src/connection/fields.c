#include "connection/fields.h"

#include "base/limits.h"
#include "errors.h"

#include <math.h>

#define SECONDS_MAX (36525.0 * 24 * 3600)
#define REASON_BYTES 1000

size_t field_count(const msgpack_object *array)
{
    return array->type == MSGPACK_OBJECT_ARRAY ? array->via.array.size : 0;
}

const msgpack_object *field(const msgpack_object *array, size_t index)
{
    static const msgpack_object NIL = {.type = MSGPACK_OBJECT_NIL};
    return index < field_count(array) ? &array->via.array.ptr[index] : &NIL;
}

int64_t field_int(const msgpack_object *array, size_t index)
{
    int64_t number;
    return unpack_int(field(array, index), &number) ? number : 0;
}

Text *as_text(const msgpack_object *value)
{
    return value->type == MSGPACK_OBJECT_STR ? text_new(value->via.str.ptr, value->via.str.size) : NULL;
}

Text *field_text(const msgpack_object *array, size_t index)
{
    return as_text(field(array, index));
}

static int append(void *out, const char *bytes, size_t size)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

void pack_object(GString *out, const msgpack_object *value)
{
    msgpack_pack_object(&(msgpack_packer){.data = out, .callback = append}, *value);
}

void pack_bool(GString *out, bool value)
{
    pack_object(out, &(msgpack_object){.type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = value});
}

void pack_optional(GString *out, const char *string)
{
    if (string == NULL)
        pack_nil(out);
    else
        pack_string(out, string);
}

static bool is_text_within(const char *text, size_t limit)
{
    return text != NULL && *text != '\0' && strnlen(text, limit + 1) <= limit && g_utf8_validate(text, -1, NULL);
}

bool check_name(const char *name, const char *what, pawl_error **error)
{
    bool is_valid = is_text_within(name, NAME_BYTES_MAX);
    for (const char *at = name; is_valid && *at != '\0'; at = g_utf8_next_char(at))
        is_valid = !g_unichar_iscntrl(g_utf8_get_char(at));
    return is_valid ||
           invalid(error, "%s must have 1 to %zu bytes of UTF-8 and no control characters", what, NAME_BYTES_MAX);
}

static bool check_key(const char *key, const char *what, pawl_error **error)
{
    return is_text_within(key, KEY_BYTES_MAX) ||
           invalid(error, "%s must have 1 to %zu bytes of UTF-8", what, KEY_BYTES_MAX);
}

bool check_seconds(double seconds, const char *what, pawl_error **error)
{
    return (seconds >= 0 && seconds <= SECONDS_MAX) ||
           invalid(error, "%s must be from 0 to %.0f seconds, not %g", what, SECONDS_MAX, seconds);
}

bool check_target(pawl_target target, pawl_error **error)
{
    if (target.workflow == NULL)
        return check_key(target.key_or_id, "An instance's id", error);
    return check_name(target.workflow, "A workflow's name", error) && check_key(target.key_or_id, "A key", error);
}

bool check_control(pawl_action action, const char *reason, pawl_error **error)
{
    if ((unsigned)action > PAWL_KILL)
        return invalid(error, "There is no action %d", (int)action);
    if (reason == NULL)
        return true;
    if (action != PAWL_CANCEL)
        return invalid(error, "Only PAWL_CANCEL takes a reason");
    return is_text_within(reason, REASON_BYTES) ||
           invalid(error, "The reason for a cancellation must have 1 to %d bytes of UTF-8", REASON_BYTES);
}

bool check_task_options(const pawl_task_options *options, pawl_error **error)
{
    if (options->attempts < 0)
        return invalid(error, "A task's attempts must not be negative");
    if (options->factor != 0 && !(options->factor >= 1 && isfinite(options->factor)))
        return invalid(error, "A task's factor must be at least 1");
    return check_seconds(options->timeout, "A task's timeout", error) &&
           check_seconds(options->delay, "A task's delay", error) &&
           check_seconds(options->max_delay, "A task's max_delay", error);
}

bool check_start(const char *name, bool is_task, const pawl_start_options *options, pawl_error **error)
{
    if (!check_name(name, is_task ? "A task's name" : "A workflow's name", error))
        return false;
    if (options == NULL)
        return true;
    if (is_task && options->key != NULL)
        return invalid(error, "%s is a task, so it takes no key", name);
    if (!is_task && options->task != NULL)
        return invalid(error, "%s is a workflow, so it takes no task options", name);
    return (options->key == NULL || check_key(options->key, "A key", error)) &&
           (options->queue == NULL || check_name(options->queue, "A queue's name", error)) &&
           (options->task == NULL || check_task_options(options->task, error)) &&
           check_seconds(options->delay, "A start's delay", error);
}

int64_t milliseconds(double seconds)
{
    return seconds > 0 ? MAX(llround(MIN(seconds, SECONDS_MAX) * 1000), 1) : 0;
}

/* Each of these writes a member unless it has its default, and returns how many it wrote. */
static size_t put_int(GString *out, const char *key, int64_t number)
{
    if (number == 0)
        return 0;
    pack_string(out, key);
    pack_int(out, number);
    return 1;
}

static size_t put_string(GString *out, const char *key, const char *string)
{
    if (string == NULL)
        return 0;
    pack_string(out, key);
    pack_string(out, string);
    return 1;
}

static void pack_members(GString *out, const GString *members, size_t count)
{
    if (count == 0)
        pack_nil(out);
    else
        pack_map(out, count);
    g_string_append_len(out, members->str, (gssize)members->len);
}

void pack_task_options(GString *out, const pawl_task_options *options)
{
    if (options == NULL) {
        pack_nil(out);
        return;
    }
    g_autoptr(GString) members = g_string_new(NULL);
    size_t count = put_int(members, "timeout", milliseconds(options->timeout));
    count += put_int(members, "attempts", options->attempts);
    count += put_int(members, "delay", milliseconds(options->delay));
    count += put_int(members, "maxDelay", milliseconds(options->max_delay));
    if (options->factor != 0) {
        pack_string(members, "factor");
        pack_real(members, options->factor);
        count++;
    }
    if (options->at_most_once) {
        pack_string(members, "atMostOnce");
        pack_bool(members, true);
        count++;
    }
    pack_members(out, members, count);
}

void pack_start_options(GString *out, const pawl_start_options *options)
{
    if (options == NULL) {
        pack_nil(out);
        return;
    }
    g_autoptr(GString) members = g_string_new(NULL);
    size_t count = put_string(members, "queue", options->queue);
    count += put_string(members, "attributes", options->attributes);
    count += put_int(members, "priority", options->priority);
    count += put_int(members, "delay", milliseconds(options->delay));
    count += put_int(members, "startAt", options->start_at);
    pack_members(out, members, count);
}

pawl_target pawl_by_id(const char *id)
{
    return (pawl_target){NULL, id};
}

pawl_target pawl_by_key(const char *workflow, const char *key)
{
    /* A missing name must not turn the key into an id. */
    return (pawl_target){workflow != NULL ? workflow : "", key};
}
