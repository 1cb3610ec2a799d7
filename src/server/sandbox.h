/* `pawl sandbox`: the server of the test kits, with a virtual clock and a store in memory. */
#pragma once

#include <glib.h>

/* Its options, up to one with no name. Free the array alone. */
GOptionEntry *sandbox_options(void);

/* `argv[0]` is "sandbox". Returns the exit status. */
int sandbox_main(int argc, char **argv);
