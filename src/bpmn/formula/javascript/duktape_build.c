/* Compiles the source that the Duktape package installs, with our settings. The Makefile builds it apart. */
#define DUK_COMPILING_DUKTAPE
#include <duk_config.h>

#define DUK_USE_INTERRUPT_COUNTER
#define DUK_USE_EXEC_TIMEOUT_CHECK(udata) (sandbox_charge(thr->interrupt_init * INSTRUCTION_TICKS), 0)
#undef DUK_USE_NATIVE_STACK_CHECK
#define DUK_USE_NATIVE_STACK_CHECK() (sandbox_check_stack(), 0)
#undef DUK_USE_REGEXP_COMPILER_RECLIMIT
#define DUK_USE_REGEXP_COMPILER_RECLIMIT 200
#undef DUK_USE_REGEXP_EXECUTOR_RECLIMIT
#define DUK_USE_REGEXP_EXECUTOR_RECLIMIT 6000
#undef DUK_USE_COMPILER_RECLIMIT
#define DUK_USE_COMPILER_RECLIMIT 1000
#undef DUK_USE_NATIVE_CALL_RECLIMIT
#define DUK_USE_NATIVE_CALL_RECLIMIT 500
#undef DUK_USE_NONSTD_STRING_FROMCHARCODE_32BIT

#undef DUK_USE_DATE_GET_NOW
#define DUK_USE_DATE_GET_NOW(ctx) ((double)sandbox_now())
#undef DUK_USE_DATE_GET_LOCAL_TZOFFSET
#define DUK_USE_DATE_GET_LOCAL_TZOFFSET(time) sandbox_zone_offset(time)
#define DUK_USE_GET_RANDOM_DOUBLE(udata) sandbox_random()

#include "bpmn/formula/javascript/duktape_build.h"

#define INSTRUCTION_TICKS 8

/* The interrupt counter sees only bytecode, and one call of a native function, such as a sort, a search or a regular
 * expression, can take hours. So each of Duktape's own loops and block operations is counted too. */
#undef DUK_MEMCPY
#define DUK_MEMCPY(to, from, size) (sandbox_charge((size) / BYTES_PER_TICK), memcpy(to, from, size))
#undef DUK_MEMMOVE
#define DUK_MEMMOVE(to, from, size) (sandbox_charge((size) / BYTES_PER_TICK), memmove(to, from, size))
#undef DUK_MEMSET
#define DUK_MEMSET(to, byte, size) (sandbox_charge((size) / BYTES_PER_TICK), memset(to, byte, size))
#undef DUK_MEMCMP
#define DUK_MEMCMP(a, b, size) (sandbox_charge((size) / BYTES_PER_TICK), memcmp(a, b, size))
#undef DUK_FMOD
#define DUK_FMOD counted_fmod
/* It takes a step for each bit of the quotient. */
static double counted_fmod(double a, double b)
{
    int a_bits = 0;
    int b_bits = 0;
    frexp(a, &a_bits);
    frexp(b, &b_bits);
    sandbox_charge(a_bits > b_bits ? a_bits - b_bits : 0);
    return fmod(a, b);
}

/* clang-format off */
#define while(...) while ((__VA_ARGS__) && (sandbox_charge(1), 1))
#define for(...) for (__VA_ARGS__) if (sandbox_charge(1), 0) {} else
/* clang-format on */

#include <duktape.c>

#undef while
#undef for

void duktape_set_outer_scope(duk_context *ctx)
{
    /* Each call of duk_set_global_object makes a new environment. The first becomes the parent of the second. */
    duk_push_global_object(ctx);
    duk_swap_top(ctx, -2);
    duk_set_global_object(ctx);
    duk_hobject *outer = ctx->builtins[DUK_BIDX_GLOBAL_ENV];
    DUK_HOBJECT_INCREF(ctx, outer);
    duk_set_global_object(ctx);
    DUK_HOBJECT_SET_PROTOTYPE(ctx->heap, ctx->builtins[DUK_BIDX_GLOBAL_ENV], outer);
}

int duktape_script_line(duk_context *ctx)
{
    duk_hthread_sync_currpc(ctx);
    for (duk_activation *call = ctx->callstack_curr; call != NULL; call = call->parent) {
        if (call->func == NULL || !DUK_HOBJECT_IS_COMPFUNC(call->func))
            continue;
        duk_tval *file = duk_hobject_find_entry_tval_ptr_stridx(ctx->heap, call->func, DUK_STRIDX_FILE_NAME);
        duk_tval *lines = duk_hobject_find_entry_tval_ptr_stridx(ctx->heap, call->func, DUK_STRIDX_INT_PC2LINE);
        if (file != NULL && DUK_TVAL_IS_STRING(file) && lines != NULL && DUK_TVAL_IS_BUFFER(lines) &&
            strcmp((const char *)DUK_HSTRING_GET_DATA(DUK_TVAL_GET_STRING(file)), SCRIPT_FILE_NAME) == 0)
            return (int)duk__hobject_pc2line_query_raw(ctx, (duk_hbuffer_fixed *)DUK_TVAL_GET_BUFFER(lines),
                                                       duk_hthread_get_act_prev_pc(ctx, call));
    }
    return 0;
}
