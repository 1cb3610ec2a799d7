/* Making the errors that users see. */
#pragma once

#include "base/text.h"

#include <pawl.h>

/* Takes over `value`. */
pawl_error *error_new(pawl_error_kind kind, const char *code, json_t *value, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* What a server has answered with that HTTP status. `id` may be NULL. */
pawl_error *error_of_server(int status, const char *code, const char *detail, const char *id);
pawl_error *error_copy(const pawl_error *error);
/* The HTTP status, or 0. */
int error_http_status(const pawl_error *error);

/* A business error. Takes over `data`. */
pawl_error *error_business(const char *code, json_t *data, const char *format, va_list arguments) G_GNUC_PRINTF(3, 0);
/* These two read a stored value: a business error, and the reason for which `what` was cancelled. */
pawl_error *error_restore(const Text *stored);
pawl_error *error_cancelled(const char *what, const Text *reason);

/* Hands `error` to the caller, or frees it if there is no place for it. Returns false. */
bool give_error(pawl_error **place, pawl_error *error);
/* The same with a new PAWL_INVALID. */
bool invalid(pawl_error **place, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Valid UTF-8 of a length that the server keeps. */
char *format_message(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pawl_error, pawl_error_free)
