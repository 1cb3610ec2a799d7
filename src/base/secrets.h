/* Keeps secrets out of what people and other programs can see. */
#pragma once

/* A copy with *** in place of each token, webhook secret and password in a URL. */
char *secrets_hide(const char *text);

/* Overwrites the secrets in the process's arguments, which every user of the machine can read. Returns the arguments as
 * they were, which last as long as the process. */
char **secrets_take_arguments(int argc, char **argv);
