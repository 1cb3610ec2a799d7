/* Every command but `pawl serve`. They are clients of the HTTP API. docs/cli.md describes them. */
#pragma once

/* Takes main's arguments, and returns the exit status. */
int cli_main(int argc, char **argv);
