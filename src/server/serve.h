/* `pawl serve`: wires a store, the engine and the APIs to one event loop. */
#pragma once

/* `argv[0]` is "serve". Returns the exit status. */
int serve_main(int argc, char **argv);
