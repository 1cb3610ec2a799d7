#include "world.h"

#include "base/log.h"

#include <stdio.h>
#include <unistd.h>

/* Many times what a long run needs. */
#define EVENTS_MAX 1000000

typedef struct {
    int64_t time;
    uint64_t number;
    Handler handler;
    void *data;
} Occasion;

World world;
static GTree *occasions;
static uint64_t last_occasion;
static GRand *dice;
static GArray *clean_ups; /* Of Occasion. */

static int compare_occasions(gconstpointer left, gconstpointer right)
{
    const Occasion *a = left;
    const Occasion *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

void world_begin(const Plan *plan)
{
    world = (World){.plan = *plan, .is_traced = world.is_traced, .ignores_syncs = world.ignores_syncs};
    occasions = g_tree_new(compare_occasions);
    last_occasion = 0;
    dice = g_rand_new_with_seed(plan->seed);
    clean_ups = g_array_new(FALSE, FALSE, sizeof(Occasion));
    world.space = kept_text("shop");
}

void world_run(void)
{
    for (Occasion *next; (next = tree_first_value(occasions)) != NULL; g_free(next)) {
        g_tree_remove(occasions, next);
        world.now = next->time;
        witness(&next->number, sizeof next->number);
        REQUIRE(last_occasion < EVENTS_MAX, "the run does not come to rest");
        next->handler(next->data);
    }
    for (guint i = clean_ups->len; i-- > 0;)
        g_array_index(clean_ups, Occasion, i).handler(g_array_index(clean_ups, Occasion, i).data);
    g_array_unref(clean_ups);
    g_tree_unref(occasions);
    g_rand_free(dice);
}

void after(int64_t delay, Handler handler, void *data)
{
    Occasion *occasion = g_memdup2(&(Occasion){world.now + delay, ++last_occasion, handler, data}, sizeof *occasion);
    g_tree_insert(occasions, occasion, occasion);
}

int roll(int sides)
{
    return g_rand_int_range(dice, 0, sides);
}

void *kept(void *data, GDestroyNotify free_data)
{
    g_array_append_vals(clean_ups, &(Occasion){.handler = free_data, .data = data}, 1);
    return data;
}

Text *kept_text(const char *string)
{
    return kept(text_from(string), (GDestroyNotify)text_unref);
}

void witness(const void *bytes, size_t size)
{
    uint64_t sum = world.digest + (uint64_t)world.now;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    world.digest = sum;
}

static G_GNUC_PRINTF(2, 0) void print_line(const char *label, const char *format, va_list arguments)
{
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    printf("%s%.3f s: %s\n", label, (double)world.now / SECOND, g_strdelimit(line, SEPARATOR, '/'));
    fflush(stdout);
}

void print_trace(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *label = g_strdup_printf("ERROR in %s at ", plan_name(&world.plan).text);
    print_line(label, format, arguments);
    va_end(arguments);
    _exit(1);
}

/* The linker gives the server's code these two in place of the real clock and the log. */
gint64 __wrap_g_get_monotonic_time(void);
void __wrap_log_event(LogLevel level, const char *event, const char *const *fields, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

gint64 __wrap_g_get_monotonic_time(void)
{
    return (world.now + 1) * G_TIME_SPAN_MILLISECOND;
}

void __wrap_log_event(G_GNUC_UNUSED LogLevel level, G_GNUC_UNUSED const char *event,
                      G_GNUC_UNUSED const char *const *fields, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (world.is_traced)
        print_line("", format, arguments);
    va_end(arguments);
}
