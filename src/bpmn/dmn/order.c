/* A depth-first walk with a stack of its own, because a chain of decisions may be long. */
#include "bpmn/dmn/logic.h"

typedef struct {
    const DmnLogic *logic;
    guint next;
} Visit;

#define OPEN GINT_TO_POINTER(1)
#define DONE GINT_TO_POINTER(2)

static void visit(GArray *stack, GHashTable *seen, const DmnLogic *logic)
{
    Visit first = {logic, 0};
    if (g_hash_table_contains(seen, logic))
        return;
    g_hash_table_insert(seen, (void *)logic, OPEN);
    g_array_append_val(stack, first);
}

const DmnLogic *dmn_order(const DmnLogic *logic, GHashTable *seen, GPtrArray *order)
{
    const DmnLogic *looped = NULL;
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(Visit));
    visit(stack, seen, logic);
    while (stack->len > 0) {
        Visit *top = &g_array_index(stack, Visit, stack->len - 1);
        if (top->next < top->logic->required->len) {
            const DmnLogic *required = top->logic->required->pdata[top->next++];
            if (g_hash_table_lookup(seen, required) == OPEN)
                looped = required;
            visit(stack, seen, required);
        } else {
            g_hash_table_insert(seen, (void *)top->logic, DONE);
            g_ptr_array_add(order, (void *)top->logic);
            g_array_set_size(stack, stack->len - 1);
        }
    }
    return looped;
}
