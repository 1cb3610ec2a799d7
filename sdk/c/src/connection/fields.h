/* The fields of messages: reading the server's, and checking and writing what users give. */
#pragma once

#include "base/pack.h"

#include <pawl.h>

/* A field that is missing or of another type reads as nil, 0, NULL or empty. */
const msgpack_object *field(const msgpack_object *array, size_t index);
int64_t field_int(const msgpack_object *array, size_t index);
Text *field_text(const msgpack_object *array, size_t index);
Text *as_text(const msgpack_object *value);
size_t field_count(const msgpack_object *array);

void pack_bool(GString *out, bool value);
void pack_object(GString *out, const msgpack_object *value);
/* A string, or nil for NULL. */
void pack_optional(GString *out, const char *string);

/* `what` begins the error's message. */
bool check_name(const char *name, const char *what, pawl_error **error);
bool check_seconds(double seconds, const char *what, pawl_error **error);
bool check_target(pawl_target target, pawl_error **error);
bool check_control(pawl_action action, const char *reason, pawl_error **error);
bool check_task_options(const pawl_task_options *options, pawl_error **error);
bool check_start(const char *name, bool is_task, const pawl_start_options *options, pawl_error **error);

int64_t milliseconds(double seconds);
/* A map, or nil if there is nothing to say. `options` may be NULL. */
void pack_task_options(GString *out, const pawl_task_options *options);
void pack_start_options(GString *out, const pawl_start_options *options);
