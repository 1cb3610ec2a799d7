/* `pawl sandbox`: the server of the test kits, with a virtual clock and a store in memory. */
#pragma once

/* `argv[0]` is "sandbox". Returns the exit status. */
int sandbox_main(int argc, char **argv);
