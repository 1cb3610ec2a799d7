# src/core/step.c
# A receipt counts only while its run is open, so a late repeat applies again.
/^static bool apply_once/,/^}/s/if (receipt != NULL)/if (receipt != NULL \&\& stepping->record->run.end == 0)/
