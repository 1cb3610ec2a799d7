/* Turns sightings into incidents. A damaged body cannot be trusted to say whose it is, so its hints are asked. */
#include "core/hints.h"
#include "engine/damage/damage.h"
#include "engine/damage/inspection.h"
#include "engine/internal.h"
#include "engine/queries.h"

/* A record is not looked into again for this long, unless its report ends. */
#define MEMORY_SPAN (600 * SECOND)
#define RETRY_PAUSE (5 * SECOND)
#define OWNER_LETTERS                                                                                                  \
    GROUP_WORKFLOW_RUNS GROUP_TASK_RUNS GROUP_CATALOGS GROUP_COPIES GROUP_SCHEDULES GROUP_NOTES GROUP_PAUSED GROUP_HELD

struct Damages {
    Job job;
    Engine *engine;
    atomic_bool is_stopping;
    GHashTable *known; /* A set of Address. */
    int64_t known_since;
    GHashTable *suspects; /* The same, while the job is under way. */
    GArray *reports;      /* Of Command. */
};

Damages *damages_new(Engine *engine)
{
    Damages *damages = g_new0(Damages, 1);
    damages->engine = engine;
    damages->known = address_table_new(g_free);
    damages->reports = g_array_new(FALSE, FALSE, sizeof(Command));
    return damages;
}

void damages_stop(Damages *damages)
{
    damages->is_stopping = true;
}

void damages_free(Damages *damages)
{
    g_hash_table_unref(damages->known);
    g_array_unref(damages->reports);
    g_clear_pointer(&damages->suspects, g_hash_table_unref);
    g_free(damages);
}

static Text *describe_owner(const Hint *hint)
{
    char letter = hint == NULL ? '\0' : hint->group->data[0];
    g_autoptr(Text) name = hint == NULL ? NULL : group_name(hint->group, letter == GROUP_NOTES[0] ? 0 : 1);
    if (letter == GROUP_CATALOGS[0] || letter == GROUP_COPIES[0])
        return text_from("the deployments and policies");
    if (letter == GROUP_SCHEDULES[0])
        return text_from("a schedule");
    if (name == NULL)
        return text_from("a record");
    return text_printf(letter == GROUP_NOTES[0]    ? "the settings of %s"
                       : letter == GROUP_PAUSED[0] ? "the pause of %s"
                                                   : "an instance of %s",
                       name->data);
}

/* `owner` is one of the record's hints, or NULL. */
static Command make_report(const Inspection *inspection, const Hint *owner)
{
    InstanceId id = inspection->id;
    id.ordinal = MAX(id.ordinal, owner == NULL ? 0 : hint_ordinal(owner));
    Text *space = owner == NULL ? NULL : group_name(owner->group, owner->group->data[0] == GROUP_NOTES[0] ? 1 : 0);
    /* What belongs to the whole cluster, such as the tokens, is in a namespace that nobody can look at. */
    if (space != NULL && g_ascii_iscntrl(space->data[0]))
        g_clear_pointer(&space, text_unref);
    g_autoptr(Text) what = describe_owner(owner);
    IdText text = id_format(&id);
    Command report = {
        .kind = COMMAND_START,
        .space = space != NULL ? space : text_from("default"),
        .workflow = text_from(DAMAGE_WORKFLOW),
        .key = text_new(text.text, 2 * sizeof id.address),
        .input = text_printf("{\"record\":\"%s\"}", text.text),
        .incident.kind = text_from(DAMAGE_INCIDENT),
        .incident.message = text_printf(
            "The store has damaged %s, %s: %s. %s, and then retry this incident", what->data, text.text,
            inspection->damage->data,
            inspection->is_newer ? "Upgrade this node" : "Restore a backup or give the record up with `pawl discard`"),
    };
    report.target.address = address_of_key(report.space, report.workflow, report.key);
    return report;
}

static void investigate(Job *job, Store *view)
{
    Damages *damages = (Damages *)job;
    g_autoptr(GArray) hints = hint_array_new();
    if (!damage_find_hints(view, OWNER_LETTERS, damages->suspects, &damages->is_stopping, hints, &job->error))
        return;
    g_autoptr(GHashTable) owners = address_table_new(NULL);
    FOR_EACH_IN (Hint, hint, hints) {
        const Hint *other = g_hash_table_lookup(owners, &hint->key.address);
        if (other == NULL || hint_ordinal(hint) > hint_ordinal(other))
            g_hash_table_replace(owners, &hint->key.address, hint);
    }
    FOR_EACH_KEY (Address, address, damages->suspects) {
        g_auto(Inspection) inspection = {0};
        if (damages->is_stopping || !inspect_record(view, address, &inspection, &job->error))
            return;
        if (inspection.damage == NULL)
            continue;
        Command report = make_report(&inspection, g_hash_table_lookup(owners, address));
        g_array_append_val(damages->reports, report);
    }
}

static void try_again(void *data)
{
    Damages *damages = data;
    FOR_EACH_KEY (Address, address, damages->suspects) {
        g_hash_table_remove(damages->known, address);
        damage_note(address);
    }
    g_clear_pointer(&damages->suspects, g_hash_table_unref);
}

static void finish_investigation(Job *job)
{
    Damages *damages = (Damages *)job;
    /* One that is open already is refused for its key. */
    FOR_EACH_IN (Command, report, damages->reports)
        engine_insist(damages->engine, *report);
    g_array_set_size(damages->reports, 0);
    if (job->error != NULL && !damages->is_stopping)
        engine_after(damages->engine, RETRY_PAUSE, try_again, damages);
    else
        g_clear_pointer(&damages->suspects, g_hash_table_unref);
    g_clear_error(&job->error);
}

static gboolean is_known(void *address, G_GNUC_UNUSED void *value, void *known)
{
    return g_hash_table_contains(known, address);
}

void damages_work(Damages *damages)
{
    g_autoptr(GHashTable) sighted = damages->suspects != NULL || damages->is_stopping ? NULL : damage_take_sightings();
    if (sighted == NULL)
        return;
    if (engine_steady(damages->engine) - damages->known_since > MEMORY_SPAN) {
        g_hash_table_remove_all(damages->known);
        damages->known_since = engine_steady(damages->engine);
    }
    g_hash_table_foreach_remove(sighted, is_known, damages->known);
    if (g_hash_table_size(sighted) == 0)
        return;
    FOR_EACH_KEY (Address, address, sighted)
        g_hash_table_add(damages->known, g_memdup2(address, sizeof *address));
    damages->suspects = g_steal_pointer(&sighted);
    damages->job = (Job){.run = investigate, .done = finish_investigation};
    damages->engine->must_go_on = true;
    readers_post(damages->engine, &damages->job);
}

void damages_note_end(Damages *damages, const Record *record)
{
    if (!text_is(record->workflow, DAMAGE_WORKFLOW) || record->key == NULL)
        return;
    g_autoptr(Text) first = text_printf("%s-1", record->key->data);
    InstanceId id;
    if (!id_parse(first->data, first->size, &id))
        return;
    g_hash_table_remove(damages->known, &id.address);
    if (record->run.end != STATE_COMPLETED)
        return;
    damage_note(&id.address);
    /* Its timers and tasks have been passed over, and it may have been mended. */
    Lane *lane = damages->engine->served_by[address_partition(&id.address)];
    if (lane != NULL)
        lane_recover(lane);
}

typedef struct {
    Job job;
    Engine *engine;
    InstanceId id;
    void (*done)(void *data, const GError *error);
    void *data;
} Discarding;

static void run_discarding(Job *job, Store *view)
{
    Discarding *discarding = (Discarding *)job;
    damage_discard(view, &discarding->id, &discarding->engine->damages->is_stopping, &job->error);
}

static void finish_discarding(Job *job)
{
    g_autofree Discarding *discarding = (Discarding *)job;
    g_autoptr(GError) error = job->error;
    Engine *engine = discarding->engine;
    /* The write has bypassed the engine, which may still have the record and its hints in memory. */
    Slot *slot = g_hash_table_lookup(engine->cache.slots, &discarding->id.address);
    Lane *lane = engine->served_by[address_partition(&discarding->id.address)];
    if (error == NULL && slot != NULL)
        slot_recall(engine, slot);
    if (error == NULL && lane != NULL)
        lane_recover(lane);
    discarding->done(discarding->data, error);
}

void engine_discard(Engine *engine, const InstanceId *id, void (*done)(void *data, const GError *error), void *data)
{
    Discarding discarding = {{.run = run_discarding, .done = finish_discarding}, engine, *id, done, data};
    readers_post(engine, g_memdup2(&discarding, sizeof discarding));
}
