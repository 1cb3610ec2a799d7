/* Commands that read something and print it: for people, as JSON, or with --watch whenever it changes. */
#pragma once

#include "cli/invocation.h"

#define WATCH_OPTION "watch", CLI_FLAG, NULL, "Print it again whenever it changes, until interrupted", NULL

typedef struct {
    /* Gives what --json prints, or NULL with an error. */
    GString *(*fetch)(const Invocation *invocation, GError **error);
    void (*present)(const Invocation *invocation, Fragment fetched);
} View;

bool view_run(const View *view, const Invocation *invocation, GError **error);
/* The same, for a view of whose changes /v1/live does not tell. */
bool view_run_polled(const View *view, const Invocation *invocation, GError **error);
