/* Compares what the code asks for with the history, and words a ModifiedDecider. */
#pragma once

#include "workflow/execution.h"

bool is_same_command(const Item *recorded, const Command *asked);
/* Fails the execution at its next step. Either may be NULL, for no further step. */
void fail_as_modified(pawl_workflow *workflow, const Item *recorded, const Command *asked);
/* Rewords the difference of the version that got furthest, since no version has changed: one is missing. */
void fail_as_unmatched(pawl_workflow *closest, const Text *build);
