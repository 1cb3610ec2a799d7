/* What the files of this folder share. All of it belongs to the event loop. */
#pragma once

#include "base/error.h"
#include "cluster/keeper.h"
#include "cluster/links/links.h"
#include "cluster/questions.h"

/* How this node came by a store's URL. */
typedef enum {
    ORIGIN_STORE,
    ORIGIN_MIRROR,
    ORIGIN_ADDED,
    ORIGIN_PEER,
} Origin;

typedef struct Site Site;

/* A job on a site's lane, under one tenure. */
typedef struct {
    Job job;
    Site *site;
    Tenure tenure;
    PartitionSet partitions;
} LaneStep;

/* A store that this node has been given. Once it is *adopted* as a shard, `shard` has an id and a lane. */
struct Site {
    Shard shard;
    char *url;
    Origin origin;
    Store *store; /* Until the lane takes it. */
    Keeper *keeper;

    /* From the keeper's reports. */
    unsigned reports;
    bool has_answered;
    int64_t version;
    GArray *pulses;
    GError *outage;
    int64_t down_at;
    int64_t checked_in_at;
    double check_in_time;

    /* admission.c and forming.c */
    GError *objection; /* Why it is not adopted. */
    unsigned sure_at;  /* The report from which an objection cannot rest on an old roster. */
    Roster *draft;     /* Of the edit under way. */
    int64_t drafts_at; /* The tick from which to try again. */

    /* tenures.c and holding.c. They take one step at a time. */
    bool is_stepping;
    int64_t steps_at; /* The tick from which to try again. */
    LaneStep step;
    GError *trouble; /* Of the latest step or probe. */
    Tenure tenure;   /* From before it is admitted, and so longer than the shard's. */
    bool has_joined;
    LaneStep probe;
    bool is_probing;
    bool has_failed_probe;
    int64_t ailing_for; /* Ticks. */
    PartitionSet paused;
    PartitionSet releasing;
    PartitionSet to_leave;     /* No longer taken, but the store has yet to leave them, */
    PartitionSet to_hand_over; /* and the roster has yet to show it. */
    NodeId heirs[PARTITIONS];
    int64_t places_at; /* The tick from which it finds holders for partitions that have none, or 0. */
};

struct Cluster {
    uv_loop_t *loop;
    Engine *engine;
    NodeId node;
    Text *url;
    Links *links; /* NULL if no store is shared. */
    Certification certification;
    uv_async_t wake;
    uv_timer_t ticker;
    int64_t ticks;
    GPtrArray *sites;
    GPtrArray *shards;
    Roster *known; /* The cluster's id and secret, and the entries of all rosters. */
    ClusterWatcher watcher;
    ClusterCounters counters;

    GError *refusal;
    bool is_admitted; /* The stores that it was started with are in order. */
    int64_t admitted_at;
    bool has_started;
    bool is_stopping;
    bool is_leaving;
    bool is_closed;

    /* adding.c */
    GQueue additions;

    /* holding.c */
    GQueue pauses;

    /* balance.c */
    bool is_plan_stale;
    bool may_balance;
    NodeId wanted[PARTITIONS];

    /* neighbours.c */
    GHashTable *unreachable; /* The ids of the nodes that the log has named. */

    /* questions.c */
    struct {
        QuestionHandler handler;
        void *data;
    } topics[TOPICS];
    GHashTable *questions;
    int64_t questions_asked;
    GQueue own_frames;
};

#define FOR_EACH_SITE(site, array)                                                                                     \
    for (guint site##_index = 0, site##_once = 1; site##_once && site##_index < (array)->len; site##_index++)          \
        for (Site * (site) = (site##_once = 0, (array)->pdata[site##_index]); !site##_once; site##_once = 1)
#define FOR_EACH_MEMBER(member, roster)                                                                                \
    for (const Member *(member) = (const Member *)(roster)->members->data;                                             \
         (member) != NULL && (member) < (const Member *)(roster)->members->data + (roster)->members->len; (member)++)

/* ---- sites.c ---- */

Site *site_open(Cluster *cluster, const char *url, Origin origin, GError **error);
void site_collect(Site *site);
void site_adopt(Site *site, const ShardEntry *entry);
/* For one that is not adopted, and has no edit under way. */
void site_drop(Site *site);
void site_free(Site *site);
/* Someone waits to hear whether it can be added, so its faults are theirs to know, and not the log's. */
bool site_is_on_trial(const Site *site);
PartitionSet site_active(const Site *site);
/* NULL unless the cluster lists it. */
const ShardEntry *site_entry(const Site *site);
/* The error's message, after the store's name unless it has that already. */
char *site_explain(const Site *site, const GError *error);
/* Keeps a copy of `error`, which may be NULL, in `*place`. Logs it if there was none. */
void site_note_error(const Site *site, GError **place, const GError *error);

/* ---- admission.c: which stores are adopted, and which are refused ---- */

void admission_review(Cluster *cluster);
/* The first shard of those that have the active partitions. It gives out the ids of new ones. NULL if it is not open.
 */
Site *admission_find_anchor(const Cluster *cluster);

/* ---- forming.c: how empty stores become shards. Each call does the next step that can be done. ---- */

void forming_found(Cluster *cluster);
void forming_enlist(Site *site);
void forming_spread_entries(Site *site);

/* ---- adding.c ---- */

void adding_review(Cluster *cluster);

/* ---- tenures.c ---- */

void tenure_begin(Site *site);
/* Gives up all that this node has on that shard, with no hand-over. */
void tenure_end(Site *site);
void tenure_lose(Site *site, const char *reason);
void tenure_tick(Site *site);
/* Takes the site's one step. */
void step_on_lane(Site *site, PartitionSet partitions, void (*run)(Job *, Store *), void (*done)(Job *));
/* Returns whether it has succeeded, and its tenure still lasts. */
bool step_end(Site *site, const GError *error);

/* ---- holding.c ---- */

void holding_review(Site *site);
void holding_drop_all(Site *site);
void holding_end_pauses(Cluster *cluster);

/* ---- balance.c ---- */

void balance_plan(Cluster *cluster);
void balance_find_routes(const Cluster *cluster, Route routes[PARTITIONS]);

/* ---- neighbours.c ---- */

bool neighbours_listen(Cluster *cluster, const char *address, GError **error);
void neighbours_expect(Cluster *cluster);
/* Milliseconds since its beat was last seen to rise on any shard, or -1. */
int64_t neighbours_beat_age(const Cluster *cluster, NodeId node);
bool neighbours_is_beating(const Cluster *cluster, NodeId node);
void neighbours_tell_of_roster(const Site *site);
void neighbours_tell_of_shard(const Site *site);

/* ---- questions.c ---- */

void questions_init(Cluster *cluster);
void questions_clear(Cluster *cluster);
bool questions_receive(Cluster *cluster, NodeId node, const char *frame, size_t size);
void questions_deliver_own(Cluster *cluster);
void questions_note_closed(Cluster *cluster, NodeId node);
