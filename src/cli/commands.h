/* To add a command, define it in commands/, declare it here and list it in cli.c. */
#pragma once

#include "cli/invocation.h"

extern const CliCommand CLI_START, CLI_BEGIN;                                             /* start.c */
extern const CliCommand CLI_INIT;                                                         /* project/init.c */
extern const CliCommand CLI_DEV;                                                          /* project/dev.c */
extern const CliCommand CLI_DEPLOY;                                                       /* deploy.c */
extern const CliCommand CLI_SHOW;                                                         /* show.c */
extern const CliCommand CLI_SAVE;                                                         /* save.c */
extern const CliCommand CLI_SEND;                                                         /* send.c */
extern const CliCommand CLI_QUERY, CLI_UPDATE;                                            /* talk.c */
extern const CliCommand CLI_PAUSE, CLI_RESUME;                                            /* pause.c */
extern const CliCommand CLI_RETRY, CLI_CANCEL, CLI_KILL, CLI_MIGRATE;                     /* bulk.c */
extern const CliCommand CLI_SKIP, CLI_RESTART, CLI_DEADLINE;                              /* repair.c */
extern const CliCommand CLI_INCIDENTS;                                                    /* incidents.c */
extern const CliCommand CLI_JOBS;                                                         /* jobs.c */
extern const CliCommand CLI_VERSIONS;                                                     /* versions.c */
extern const CliCommand CLI_ADD_SHARD, CLI_MOVE, CLI_VERIFY, CLI_CUTOVER;                 /* transfers.c */
extern const CliCommand CLI_BACKUP, CLI_RESTORE, CLI_CHECK, CLI_DISCARD;                  /* backup.c */
extern const CliCommand CLI_SEARCH_STATUS, CLI_SEARCH_REBUILD;                            /* search_index.c */
extern const CliCommand CLI_ALERTS, CLI_ALERTS_SET, CLI_WEBHOOKS;                         /* alerts.c */
extern const CliCommand CLI_ADD_WEBHOOK, CLI_TEST_WEBHOOK, CLI_REMOVE_WEBHOOK;            /* alerts.c */
extern const CliCommand CLI_POLICY_LIST, CLI_POLICY_SHOW, CLI_POLICY_SET;                 /* policies.c */
extern const CliCommand CLI_POLICY_UNSET, CLI_POLICY_RESET;                               /* policies.c */
extern const CliCommand CLI_SCHEDULE_LIST, CLI_SCHEDULE_SHOW, CLI_SCHEDULE_CREATE;        /* schedules.c */
extern const CliCommand CLI_SCHEDULE_PREVIEW, CLI_SCHEDULE_PAUSE, CLI_SCHEDULE_RESUME;    /* schedules.c */
extern const CliCommand CLI_SCHEDULE_RUN, CLI_SCHEDULE_BACKFILL, CLI_SCHEDULE_DELETE;     /* schedules.c */
extern const CliCommand CLI_AUDIT;                                                        /* audit.c */
extern const CliCommand CLI_STATS;                                                        /* stats.c */
extern const CliCommand CLI_AGENTS;                                                       /* agents.c */
extern const CliCommand CLI_QUEUES, CLI_DEPENDENCIES;                                     /* queues.c */
extern const CliCommand CLI_DRAIN;                                                        /* drain.c */
extern const CliCommand CLI_LIST, CLI_COUNT_MATCHES, CLI_EXPORT;                          /* matches.c */
extern const CliCommand CLI_WORKFLOWS, CLI_EVENTS, CLI_NAMESPACES;                        /* lists.c */
extern const CliCommand CLI_CLUSTER;                                                      /* cluster.c */
extern const CliCommand CLI_CLUSTER_LOCAL;                                                /* local/local.c */
extern const CliCommand CLI_RETENTION, CLI_RETENTION_SET, CLI_RETENTION_CLEAR, CLI_ERASE; /* retention.c */
extern const CliCommand CLI_TOKEN_CREATE, CLI_TOKEN_LIST, CLI_TOKEN_REVOKE, CLI_WHOAMI;   /* tokens.c */
