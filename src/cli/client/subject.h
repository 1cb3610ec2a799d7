/* The instance that a command is about: an id, or a workflow's name and a key. */
#pragma once

#include "cli/invocation.h"

#define SUBJECT_WORKFLOW_OPTION "workflow", CLI_TEXT, "NAME", "With --key, in place of ID", NULL
#define SUBJECT_KEY_OPTION "key", CLI_TEXT, "KEY", "The latest instance of --workflow with this key", NULL

/* The instance's path in the API. */
char *subject_path(const Invocation *invocation, GError **error);
char *subject_path_of_id(const char *id, GError **error);

/* Whether the command line names one instance, for commands that can also act on many. */
bool subject_is_given(const Invocation *invocation);

/* The path of the instance's action that has the command's name. */
char *subject_action_path(const Invocation *invocation, GError **error);
/* Posts to an action's path, and prints the state that follows. */
bool subject_post(const Invocation *invocation, const char *path, const char *body, GError **error);
/* Both of those. */
bool subject_act(const Invocation *invocation, const char *body, GError **error);

/* Fails if one of `options`, which ends with NULL, was given. */
bool subject_refuse_options(const Invocation *invocation, const char *const *options, GError **error);
