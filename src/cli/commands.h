/* To add a command, define it, declare it here and list it in cli.c. */
#pragma once

#include "cli/invocation.h"

extern const CliCommand CLI_START;                                          /* start.c */
extern const CliCommand CLI_SHOW;                                           /* show.c */
extern const CliCommand CLI_SEND;                                           /* send.c */
extern const CliCommand CLI_PAUSE, CLI_RESUME, CLI_KILL, CLI_RETRY;         /* control.c */
extern const CliCommand CLI_LIST, CLI_INCIDENTS, CLI_WORKFLOWS, CLI_EVENTS; /* lists.c */
