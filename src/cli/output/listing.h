/* What the commands that print one of the API's lists share. */
#pragma once

#include "cli/client/pages.h"
#include "cli/output/view.h"

#define DEFAULT_LIMIT 100

#define LIMIT_OPTION                                                                                                   \
    "limit", CLI_COUNT, "N", "At most this many (default " G_STRINGIFY(DEFAULT_LIMIT) "; 0 for all)", NULL
#define CURSOR_OPTION "cursor", CLI_TEXT, "CURSOR", "Go on from the \"next\" that --json printed", NULL

typedef struct {
    const char *path;
    TableLayout layout;
} CliListing;

/* The `run` of a command whose `data` is a CliListing. */
bool listing_print(const Invocation *invocation, GError **error);

/* Adds the list at `path` to `object` under `name`, and its "next". The command's options filter and page it. */
bool listing_add_to_object(const Invocation *invocation, const char *path, GString *object, const char *name,
                           GError **error);
void listing_present(const TableLayout *layout, Fragment object, const char *name);
