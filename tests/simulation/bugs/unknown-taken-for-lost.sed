# src/engine/slots.c
# After an unknown commit the lane does not read its hints again, as if the write could not have landed.
/^void slot_reject_write/,/^}/s/if (slot->lane != NULL)/if (slot->lane != NULL \&\& unknown == NULL)/
