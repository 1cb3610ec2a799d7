/* cmocka, with the headers that it needs first. */
#pragma once

/* Before cmocka, whose macro of the same name hides fail(). A test calls Pawl's as (fail)(...). */
#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
