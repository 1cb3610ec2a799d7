# src/engine/requests.c
# A request that is stepped during a write is answered when that one ends, and not with the next, which has its change.
s/slot->is_dirty ? &slot->stepped : &engine->ready/slot->is_writing ? \&slot->writing : &/
