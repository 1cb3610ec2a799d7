/* The table of routes, and their handlers. */
#pragma once

#include "api/http/exchange.h"

/* Notes the route in the exchange, and what it needs. */
void routes_find(Exchange *exchange);
/* Checks the request against its route, and calls the handler. */
void routes_handle(Exchange *exchange);

/* instances.c */
void post_instance(Exchange *exchange);
void post_task(Exchange *exchange);
void get_instance(Exchange *exchange);
void post_pause(Exchange *exchange);
void post_resume(Exchange *exchange);
void post_begin(Exchange *exchange);
void post_kill(Exchange *exchange);
void post_cancel(Exchange *exchange);

/* repairs.c */
void post_instance_retry(Exchange *exchange);
void post_skip(Exchange *exchange);
void post_deadline(Exchange *exchange);
void post_restart(Exchange *exchange);

/* store_reads.c */
void get_store_read(Exchange *exchange);
void get_store_faults(Exchange *exchange);
void post_store_discard(Exchange *exchange);

/* listings.c */
void get_history(Exchange *exchange);
void get_instances(Exchange *exchange);
void get_namespaces(Exchange *exchange);

/* saved_history.c */
void get_saved_history(Exchange *exchange);

/* search/ */
/* Whether a list of instances has a parameter that only get_matches takes. */
bool asks_for_search(Exchange *exchange);
void get_matches(Exchange *exchange);
void get_counts(Exchange *exchange);
void get_fields(Exchange *exchange);
void get_export(Exchange *exchange);
void post_job(Exchange *exchange);

/* talk.c */
void post_query(Exchange *exchange);
void post_update(Exchange *exchange);
void get_update(Exchange *exchange);

/* events.c */
void post_event(Exchange *exchange);
void get_events(Exchange *exchange);

/* incidents.c */
void get_incidents(Exchange *exchange);
void get_incident_instances(Exchange *exchange);

/* jobs.c */
void post_incidents_retry(Exchange *exchange);
void post_incidents_kill(Exchange *exchange);
void post_workflow_pause(Exchange *exchange);
void post_workflow_resume(Exchange *exchange);
void get_jobs(Exchange *exchange);

/* workflows.c, agents.c, stats.c, step_stats.c and live.c */
void get_workflows(Exchange *exchange);
void get_agents(Exchange *exchange);
void post_agent_drain(Exchange *exchange);
void post_agent_resume(Exchange *exchange);

/* queues.c, queue_details.c and dependencies.c */
void get_queues(Exchange *exchange);
void get_queue_keys(Exchange *exchange);
void get_queue_waiting(Exchange *exchange);
void get_dependencies(Exchange *exchange);
void get_stats(Exchange *exchange);
void get_step_stats(Exchange *exchange);
void get_live(Exchange *exchange);

/* schedules.c */
void get_schedules(Exchange *exchange);
void set_schedule(Exchange *exchange);
void post_schedule_preview(Exchange *exchange);
void get_schedule(Exchange *exchange);
void delete_schedule(Exchange *exchange);
void post_schedule_pause(Exchange *exchange);
void post_schedule_resume(Exchange *exchange);
void post_schedule_run(Exchange *exchange);
void post_backfill(Exchange *exchange);
void delete_backfill(Exchange *exchange);

/* deployments.c */
void post_deployment(Exchange *exchange);
void get_deployments(Exchange *exchange);
void delete_deployment(Exchange *exchange);

/* tasks.c */
void post_poll(Exchange *exchange);
void post_complete(Exchange *exchange);
void post_fail(Exchange *exchange);
void post_heartbeat(Exchange *exchange);

/* cluster.c */
void get_cluster(Exchange *exchange);
void put_cluster_metrics(GString *out, const Exchange *exchange);

/* transfers.c */
void post_shard(Exchange *exchange);
void post_move(Exchange *exchange);
void post_verify(Exchange *exchange);
void get_verify(Exchange *exchange);
void post_cutover(Exchange *exchange);
void get_cutover(Exchange *exchange);
/* The members "moves" and "mirror" of the cluster. */
void put_transfers(GString *out, Transfers *transfer);

/* alerts.c */
void get_alerts(Exchange *exchange);
void get_alert_settings(Exchange *exchange);
void post_alert_settings(Exchange *exchange);
void get_webhooks(Exchange *exchange);
void post_webhook(Exchange *exchange);
void delete_webhook(Exchange *exchange);
void post_webhook_test(Exchange *exchange);

/* audit.c */
void get_audit(Exchange *exchange);

/* metrics.c */
void get_metrics(Exchange *exchange);

/* search/index_status.c */
void get_search_index(Exchange *exchange);
void post_search_rebuild(Exchange *exchange);
void put_search_index_metrics(GString *out, const Exchange *exchange);

/* system.c */
void get_health(Exchange *exchange);
void get_connect(Exchange *exchange);

/* tokens.c */
void get_whoami(Exchange *exchange);
void post_session(Exchange *exchange);
void delete_session(Exchange *exchange);
void get_tokens(Exchange *exchange);
void post_token(Exchange *exchange);
void delete_token(Exchange *exchange);

/* retention.c */
void get_retention(Exchange *exchange);
void put_retention(Exchange *exchange);
void delete_retention(Exchange *exchange);
void delete_instance(Exchange *exchange);

/* policies.c */
void get_policies(Exchange *exchange);
void get_policy(Exchange *exchange);
void patch_policy(Exchange *exchange);
void put_policy_override(Exchange *exchange);
void delete_policy(Exchange *exchange);
