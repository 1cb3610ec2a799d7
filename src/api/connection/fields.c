#include "api/connection/fields.h"

#include "base/error.h"
#include "core/hints.h"

#include <math.h>

Fields fields_of(const msgpack_object *value, GError **error)
{
    return (Fields){value, value != NULL, error};
}

Fields fields_of_member(const msgpack_object_map *map, const char *name, GError **error)
{
    for (size_t i = 0; i < map->size; i++) {
        if (unpack_is(&map->ptr[i].key, name))
            return fields_of(&map->ptr[i].val, error);
    }
    return fields_of(NULL, error);
}

const msgpack_object *fields_take(Fields *fields)
{
    if (fields->left == 0)
        return NULL;
    fields->left--;
    const msgpack_object *value = fields->next++;
    return value->type == MSGPACK_OBJECT_NIL || !fields_are_sound(fields) ? NULL : value;
}

static void refuse(const Fields *fields, const char *what, const char *expectation)
{
    if (fields_are_sound(fields))
        fail(fields->error, PAWL_ERROR_INVALID, "%s must be %s", what, expectation);
}

static const msgpack_object *take_typed(Fields *fields, msgpack_object_type type, const char *what, const char *name)
{
    const msgpack_object *value = fields_take(fields);
    if (value == NULL || value->type == type)
        return value;
    refuse(fields, what, name);
    return NULL;
}

Fields fields_list(Fields *fields, const char *what)
{
    const msgpack_object *list = take_typed(fields, MSGPACK_OBJECT_ARRAY, what, "an array");
    return list == NULL ? fields_of(NULL, fields->error)
                        : (Fields){list->via.array.ptr, list->via.array.size, fields->error};
}

msgpack_object_map fields_map(Fields *fields, const char *what)
{
    const msgpack_object *map = take_typed(fields, MSGPACK_OBJECT_MAP, what, "a map");
    return map == NULL ? (msgpack_object_map){0} : map->via.map;
}

Text *fields_text(Fields *fields, const char *what, Presence need, InputCheck check)
{
    const msgpack_object *text = take_typed(fields, MSGPACK_OBJECT_STR, what, "a string");
    if (text != NULL)
        return check(what, text->via.str.size == 0 ? "" : text->via.str.ptr, text->via.str.size, fields->error);
    if (need == REQUIRED)
        refuse(fields, what, "a string");
    return NULL;
}

int64_t fields_int(Fields *fields, const char *what, int64_t least, int64_t most)
{
    const msgpack_object *value = fields_take(fields);
    int64_t number = 0;
    if ((value == NULL || unpack_int(value, &number)) && number >= least && number <= most)
        return number;
    g_autofree char *expectation = g_strdup_printf("an integer from %" PRId64 " to %" PRId64, least, most);
    refuse(fields, what, expectation);
    return 0;
}

static double take_real(Fields *fields, const char *what, double least, double otherwise)
{
    const msgpack_object *value = fields_take(fields);
    double number = otherwise;
    if (value == NULL || (unpack_real(value, &number) && number >= least))
        return number;
    g_autofree char *expectation = g_strdup_printf("a number of at least %g", least);
    refuse(fields, what, expectation);
    return otherwise;
}

int64_t fields_duration(Fields *fields, const char *what, int64_t otherwise)
{
    return (int64_t)ceil(fmin(take_real(fields, what, 0, (double)otherwise), (double)TIME_MAX));
}

bool fields_flag(Fields *fields, const char *what)
{
    const msgpack_object *flag = take_typed(fields, MSGPACK_OBJECT_BOOLEAN, what, "true or false");
    return flag != NULL && flag->via.boolean;
}

InstanceId fields_id(Fields *fields)
{
    InstanceId id = {0};
    const msgpack_object *text = take_typed(fields, MSGPACK_OBJECT_STR, "the id", "a string");
    if (text == NULL)
        refuse(fields, "the id", "a string");
    else
        input_id(text->via.str.ptr, text->via.str.size, &id, fields->error);
    return id;
}

static void read_option(TaskOptions *options, const msgpack_object *name, Fields *value)
{
    if (unpack_is(name, "timeout"))
        options->timeout = fields_duration(value, "timeout", 0);
    else if (unpack_is(name, "atMostOnce"))
        options->at_most_once = fields_flag(value, "atMostOnce");
    else if (unpack_is(name, "attempts"))
        options->attempts = (int64_t)fmin(take_real(value, "attempts", 1, 1), INT32_MAX);
    else if (unpack_is(name, "delay"))
        options->delay = fields_duration(value, "delay", options->delay);
    else if (unpack_is(name, "maxDelay"))
        options->max_delay = fields_duration(value, "maxDelay", options->max_delay);
    else if (unpack_is(name, "factor"))
        options->factor = take_real(value, "factor", 1, options->factor);
    else if (unpack_is(name, "jitter"))
        options->jitter = fmin(take_real(value, "jitter", 0, options->jitter), 1);
    else
        refuse(value, "each task option", "one of timeout, atMostOnce, attempts, delay, factor, maxDelay and jitter");
}

TaskOptions fields_task_options(Fields *fields)
{
    msgpack_object_map map = fields_map(fields, "the task's options");
    if (map.size == 0)
        return (TaskOptions){0};
    TaskOptions options = {.attempts = 1, .delay = SECOND, .max_delay = HOUR, .factor = 2, .jitter = 0.2};
    for (size_t i = 0; i < map.size; i++) {
        Fields value = fields_of(&map.ptr[i].val, fields->error);
        read_option(&options, &map.ptr[i].key, &value);
    }
    /* Options are stored with each attempt, so leave out those that cannot matter. */
    return options.attempts > 1
               ? options
               : (TaskOptions){.attempts = 1, .timeout = options.timeout, .at_most_once = options.at_most_once};
}

StartOptions fields_start_options(const msgpack_object_map *map, int64_t now, GError **error)
{
    Fields attributes = fields_of_member(map, "attributes", error);
    Fields queue = fields_of_member(map, "queue", error);
    Fields priority = fields_of_member(map, "priority", error);
    StartOptions options = {.attributes = fields_text(&attributes, "the attributes", OPTIONAL, input_attributes)};
    options.queue = fields_text(&queue, "the queue", OPTIONAL, input_queue);
    options.priority = fields_int(&priority, "the priority", -PRIORITY_MAX, PRIORITY_MAX);
    Fields start_at = fields_of_member(map, "startAt", error);
    Fields delay = fields_of_member(map, "delay", error);
    options.start_at = fields_int(&start_at, "startAt", TIME_MIN, TIME_MAX);
    int64_t span = fields_int(&delay, "the delay", 0, START_DELAY_MAX);
    if (span != 0 && options.start_at != 0)
        fail(error, PAWL_ERROR_INVALID, "a start has either startAt or a delay, and cannot have both");
    else if (span != 0)
        options.start_at = MIN(now + span, TIME_MAX);
    return options;
}

void fields_target(Fields *fields, Command *command)
{
    command->workflow = fields_text(fields, "the workflow's name", OPTIONAL, input_name);
    if (command->workflow == NULL) {
        command->target = fields_id(fields);
        return;
    }
    command->key = fields_text(fields, "the key", REQUIRED, input_key);
    if (command->key != NULL)
        command_aim(command);
}
