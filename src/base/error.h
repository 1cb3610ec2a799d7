/* Pawl's one error domain. Each code has the HTTP status and the name that both APIs report. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PAWL_ERROR (pawl_error_quark())

typedef enum {
    PAWL_ERROR_INVALID,
    PAWL_ERROR_FORBIDDEN,
    PAWL_ERROR_NOT_FOUND,
    PAWL_ERROR_METHOD,
    PAWL_ERROR_KEY_IN_USE,
    PAWL_ERROR_FINISHED,
    PAWL_ERROR_NO_INCIDENT,
    PAWL_ERROR_WRONG_STEP,
    PAWL_ERROR_WORKFLOW_PAUSED,
    PAWL_ERROR_STALE_ATTEMPT,
    PAWL_ERROR_STALE_DECISION,
    PAWL_ERROR_TOO_LARGE,
    PAWL_ERROR_IDEMPOTENCY,
    PAWL_ERROR_INBOX_FULL,
    PAWL_ERROR_DAMAGED,
    PAWL_ERROR_STORAGE,
    PAWL_ERROR_BUSY,
    PAWL_ERROR_BAD_MODEL,  /* A deployment is refused. */
    PAWL_ERROR_PROCESS,    /* A process or a decision cannot go on as its model says. */
    PAWL_ERROR_SUSPENDED,  /* What the request is about is paused. */
    PAWL_ERROR_NOT_HOLDER, /* Another worker or user has the task. */
    PAWL_ERROR_IN_USE,     /* A definition has running instances. */
    PAWL_ERROR_STUCK,
    PAWL_ERROR_NOT_BEGUN,
    PAWL_ERROR_UNKNOWN_NAME, /* Of a query or an update. */
    PAWL_ERROR_REFUSED,      /* By an update's check. */
    PAWL_ERROR_CODE,         /* A workflow's code has failed at a query or an update. */
    PAWL_ERROR_NO_AGENT,
    PAWL_ERROR_TIMEOUT,
    PAWL_ERROR_UNAUTHORIZED,
} PawlError;

GQuark pawl_error_quark(void);

/* Sets `error` and returns false, so that a failing check is one line. */
bool fail(GError **error, PawlError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

unsigned error_status(const GError *error);
const char *error_name(const GError *error);

/* For a message that quotes a command line, where a store's URL may have landed in any place and any form. */
void error_hide_passwords(GError *error);

/* Whether the same request may succeed if it is sent again later. */
bool error_is_passing(const GError *error);
