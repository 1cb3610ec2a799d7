# src/engine/outbox.c
# A message leaves the outbox although its receiver's commit has failed.
/^static void settle/,/^}/s/if (error != NULL && error_is_passing(error))/if (error != NULL \&\& error->code == PAWL_ERROR_BUSY)/
