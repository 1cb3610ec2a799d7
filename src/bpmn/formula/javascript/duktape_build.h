/* What our build of Duktape asks of the sandbox, and the two things that it adds to Duktape's API. */
#pragma once

#include <duktape.h>
#include <stdbool.h>
#include <stdint.h>

/* The file name that a model's script is compiled under. */
#define SCRIPT_FILE_NAME "script"

/* Work is counted in ticks. One is a turn of any loop inside Duktape, and takes about a nanosecond. */
#define BYTES_PER_TICK 8
extern _Thread_local int64_t sandbox_ticks_left;
_Noreturn void sandbox_out_of_time(void);

static inline void sandbox_charge(int64_t ticks)
{
    sandbox_ticks_left -= ticks;
    if (__builtin_expect(sandbox_ticks_left < 0, 0))
        sandbox_out_of_time();
}

void sandbox_check_stack(void);
int64_t sandbox_now(void);
double sandbox_random(void);
/* Of the server's zone, in seconds. */
int sandbox_zone_offset(double time);

/* Pops an object, in which code that is loaded from now on looks for the names that the global object lacks. */
void duktape_set_outer_scope(duk_context *ctx);
/* The line of the script that is running, or 0. It changes nothing, so it may be called at any tick. */
int duktape_script_line(duk_context *ctx);
