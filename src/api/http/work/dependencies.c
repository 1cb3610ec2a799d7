/* Dependencies, and how their breakers stand. */
#include "api/http/routes.h"
#include "api/http/work/queues.h"
#include "base/json_tree.h"
#include "bpmn/catalog/policies.h"
#include "engine/gates/gates.h"
#include "engine/notes.h"

static int compare_names(gconstpointer a, gconstpointer b)
{
    return text_compare((*(const Policy *const *)a)->name, (*(const Policy *const *)b)->name);
}

static GPtrArray *list_policies(const Listing *listing, PolicyKind kind, const Policy *dependency)
{
    const GPtrArray *all = policy_list(catalog_policies(listing->catalog));
    GPtrArray *kept = g_ptr_array_new();
    for (guint i = 0; all != NULL && i < all->len; i++) {
        const Policy *policy = all->pdata[i];
        if (policy->kind == kind && policy->dependency == dependency)
            g_ptr_array_add(kept, all->pdata[i]);
    }
    g_ptr_array_sort(kept, compare_names);
    return kept;
}

/* Leaves the notes of open breakers in `own`. */
static bool read_dependencies(Listing *listing, Store *store, GError **error)
{
    g_autoptr(GPtrArray) dependencies = list_policies(listing, POLICY_DEPENDENCY, NULL);
    if (!listing_offset(listing, &listing->offset, error))
        return false;
    listing->needs_report = dependencies->len > 0;
    if (dependencies->len == 0)
        return true;
    listing->groups = query_letters(store, GROUP_GATED_TASKS, listing->space, error);
    listing->own = listing->groups == NULL ? NULL : query_notes(store, listing->space, BREAKER_TOPIC, error);
    return listing->own != NULL;
}

static json_t *load_note(const GArray *notes, const Text *name)
{
    FOR_EACH_IN (Note, note, notes) {
        if (text_equal(note->name, name))
            return json_loadb(note->value->data, note->value->size, 0, NULL);
    }
    return NULL;
}

static void put_tasks(const Listing *listing, const Policy *dependency)
{
    g_autoptr(GPtrArray) tasks = list_policies(listing, POLICY_TASK, dependency);
    put_array(listing->out, "tasks");
    for (guint i = 0; i < tasks->len; i++)
        put_text(listing->out, NULL, ((const Policy *)tasks->pdata[i])->name);
    end_array(listing->out);
    int64_t held = 0;
    FOR_EACH_IN (GroupCount, gated, listing->groups) {
        g_autoptr(Text) name = group_name(gated->group, 1);
        const Policy *policy = policy_find(catalog_policies(listing->catalog), POLICY_TASK, name);
        held += policy != NULL && policy->dependency == dependency ? gated->count : 0;
    }
    put_int(listing->out, "held", held);
}

static void put_number_or_null(GString *out, const json_t *object, const char *name)
{
    const json_t *number = json_object_get(object, name);
    put_real(out, name, json_is_number(number) ? json_number_value(number) : NAN);
}

/* While the keeper cannot be reached, the note still tells that a breaker is open. */
static void put_dependency(const Listing *listing, const Policy *dependency)
{
    GString *out = listing->out;
    const json_t *told = report_find(listing->report, "dependencies", NULL, dependency->name);
    json_auto_t *note = load_note(listing->own, dependency->name);
    const char *state = told != NULL              ? json_member_string(told, "state")
                        : note != NULL            ? "open"
                        : listing->report != NULL ? "closed"
                                                  : NULL;
    const json_t *opening = g_strcmp0(state, "open") == 0 ? note : NULL;
    put_object(out, NULL);
    put_text(out, "name", dependency->name);
    put_string(out, "state", state);
    put_tasks(listing, dependency);
    put_number_or_null(out, told, "running");
    put_number_or_null(out, told, "failures");
    put_time(out, "openedAt", json_member_integer(told != NULL ? told : note, "openedAt"));
    put_string(out, "task", json_member_string(opening, "task"));
    put_string(out, "message", json_member_string(opening, "message"));
    put_time(out, "probeAt", json_member_integer(told, "probeAt"));
    put_number_or_null(out, told, "perSecond");
    put_limits(out, listing->catalog, dependency);
    end_object(out);
}

static void write_dependencies(Listing *listing)
{
    g_autoptr(GPtrArray) dependencies = list_policies(listing, POLICY_DEPENDENCY, NULL);
    int64_t next = listing->offset;
    for (; next < dependencies->len && !listing_is_full(listing); next++, listing->count++)
        put_dependency(listing, dependencies->pdata[next]);
    listing->next = next < dependencies->len ? text_printf("%" PRId64, next) : NULL;
}

void get_dependencies(Exchange *exchange)
{
    Listing *listing = queue_listing_new(exchange, read_dependencies);
    listing->free_own = (GDestroyNotify)g_array_unref;
    listing->join = write_dependencies;
    listing_run(listing);
}
