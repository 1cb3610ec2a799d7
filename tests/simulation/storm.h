/* The troubles that are not one call's: they strike nodes, links, shards, clocks and agents at random times. */
#pragma once

#include <stdint.h>

/* Turns random faults on, and off again after `duration`. */
void storm_begin(int64_t duration);
/* Most of the time nothing is under way, so some troubles follow a write. */
void storm_note_write(void);
