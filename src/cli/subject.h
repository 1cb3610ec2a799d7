/* The instance that a command is about: an id, or a workflow's name and a key. */
#pragma once

#include "cli/invocation.h"

#define SUBJECT_WORKFLOW_OPTION "workflow", CLI_TEXT, "NAME", "With --key, in place of ID", NULL
#define SUBJECT_KEY_OPTION "key", CLI_TEXT, "KEY", "The latest instance of --workflow with this key", NULL

/* The instance's path in the API. */
char *subject_path(const Invocation *invocation, GError **error);
char *subject_path_of_id(const char *id, GError **error);
