/* Reads a message's fields in order. After the first bad field, `error` is set and every read gives nothing. */
#pragma once

#include "api/input.h"
#include "base/pack.h"
#include "core/command.h"

typedef struct {
    const msgpack_object *next;
    size_t left;
    GError **error;
} Fields;

typedef enum {
    OPTIONAL,
    REQUIRED
} Presence;

static inline bool fields_are_sound(const Fields *fields)
{
    return *fields->error == NULL;
}

/* The fields of one value. */
Fields fields_of(const msgpack_object *value, GError **error);
/* The fields of a map's member, which are none if it has no such member. */
Fields fields_of_member(const msgpack_object_map *map, const char *name, GError **error);

/* NULL for nil. */
const msgpack_object *fields_take(Fields *fields);
/* Nil counts as empty. */
Fields fields_list(Fields *fields, const char *what);
msgpack_object_map fields_map(Fields *fields, const char *what);
Text *fields_text(Fields *fields, const char *what, Presence need, InputCheck check);
/* Nil counts as 0 if that is in the range. */
int64_t fields_int(Fields *fields, const char *what, int64_t least, int64_t most);
/* A duration, rounded up. */
int64_t fields_duration(Fields *fields, const char *what, int64_t otherwise);
bool fields_flag(Fields *fields, const char *what);
InstanceId fields_id(Fields *fields);
TaskOptions fields_task_options(Fields *fields);

/* What a client and a workflow alike can say of something that they start. The caller takes the texts. */
typedef struct {
    Text *attributes;
    Text *queue;
    int64_t priority;
    int64_t start_at;
} StartOptions;

/* A delay counts from `now`. */
StartOptions fields_start_options(const msgpack_object_map *map, int64_t now, GError **error);
/* A workflow and a key, or nil and an id. The command's `space` must be set. */
void fields_target(Fields *fields, Command *command);
