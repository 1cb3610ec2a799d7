/* What libFuzzer and the replay both run. A target aborts when a promise is broken. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* 2024-03-30T11:00:00.250Z, the day before Berlin's clocks go forward. */
#define NOW INT64_C(1711796400250)

typedef struct {
    char letter; /* The first byte of an input, which chooses this parser for the rest. */
    void (*run)(Text *input);
} Parser;

typedef void (*SeedTaker)(char letter, const void *bytes, size_t size);

typedef struct {
    const char *name;
    const Parser *parsers; /* Ends with a letter of 0. */
    /* Optional. Makes the seeds that are in Pawl's binary formats, so that they follow the code. */
    void (*sow)(SeedTaker take);
} FuzzTarget;

extern const FuzzTarget frames_target, records_target, bpmn_target, juel_target, feel_target, cron_target,
    filters_target, cql_target;

/* False if the first byte chooses no parser. */
bool target_run(const FuzzTarget *target, const void *bytes, size_t size);

/* Whether it is UTF-8 with no NUL, as is all that comes out of XML. */
bool is_plain_text(const Text *text);
/* Takes what comes before the next `separator`, or all that is left, off `*rest`. */
Text *take_until(Text **rest, char separator);
/* Exactly one of the two must be so, and an error must be fit to show. Returns `has_succeeded`, and clears `error`. */
static inline bool check_outcome(bool has_succeeded, GError **error)
{
    g_assert(has_succeeded == (*error == NULL));
    if (*error != NULL && ((*error)->message[0] == '\0' || !g_utf8_validate((*error)->message, -1, NULL)))
        g_error("an error cannot be shown: %s", g_strescape((*error)->message, NULL));
    g_clear_error(error);
    return has_succeeded;
}
/* `path` is from the repository's root. */
Text *read_file(const char *path);
