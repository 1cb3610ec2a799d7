/* The inputs that are kept: seeds, and what the fuzzer has found. Paths are from the repository's root. */
#pragma once

#include "target.h"

/* Gives those that the target makes, and then the lines of tests/fuzz/inputs/NAME.txt. A line is a parser's letter, a
 * space, and either percent-encoded bytes or "@" and the path of a file. One that begins with "#" is a comment. */
void inputs_visit(const FuzzTarget *target, SeedTaker take);
