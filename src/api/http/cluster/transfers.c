/* Adding shards, moving partitions, and verifying and cutting over to the mirror. */
#include "api/http/routes.h"
#include "api/http/writer.h"
#include "base/containers.h"
#include "cluster/transfer/transfer.h"

static void answer_shard(void *exchange, ShardId id, const GError *error)
{
    if (error != NULL) {
        respond_error(exchange, error, NULL);
        return;
    }
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_int(out, "id", id);
    end_object(out);
    respond_json(exchange, MHD_HTTP_OK, out);
}

void post_shard(Exchange *exchange)
{
    body_require(&exchange->body, "url");
    g_autoptr(Text) url = body_text(&exchange->body, "url", input_key);
    if (exchange->error == NULL)
        cluster_add_shard(exchange->cluster, url->data, answer_shard, exchange);
}

static void answer_move(void *exchange, PartitionSet due, const GError *error)
{
    if (error != NULL) {
        respond_error(exchange, error, NULL);
        return;
    }
    g_autofree char *ranges = partitions_text(due);
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_string(out, "partitions", ranges);
    put_int(out, "count", partitions_count(due));
    end_object(out);
    respond_json(exchange, MHD_HTTP_ACCEPTED, out);
}

void post_move(Exchange *exchange)
{
    if (body_has(&exchange->body, "partitions") || body_has(&exchange->body, "to")) {
        body_require(&exchange->body, "partitions");
        body_require(&exchange->body, "to");
    }
    g_autoptr(Text) ranges = body_text(&exchange->body, "partitions", input_key);
    ShardId shard = body_integer(&exchange->body, "to", 1, INT32_MAX, 0);
    PartitionSet partitions = NO_PARTITIONS;
    if (exchange->error == NULL && (ranges == NULL || partitions_parse(ranges->data, &partitions, &exchange->error)))
        transfer_move(exchange->transfer, partitions, shard, answer_move, exchange, &exchange->error);
}

static void put_findings(GString *out, const char *name, const Findings *findings, FindingKind kind)
{
    put_object(out, name);
    put_int(out, "count", findings->counts[kind]);
    put_array(out, "items");
    for (guint i = 0; i < array_size(findings->named[kind]); i++) {
        put_object(out, NULL);
        put_text(out, "instance", g_array_index(findings->named[kind], Finding, i).id);
        put_text(out, "message", g_array_index(findings->named[kind], Finding, i).message);
        end_object(out);
    }
    end_array(out);
    end_object(out);
}

static const char *review_state(const Review *review)
{
    if (!review->is_over)
        return "running";
    if (review->error != NULL)
        return "failed";
    if (review->findings.counts[FINDING_DIFFERENCE] > 0)
        return "differs";
    return review->kind == REVIEW_CUT_OVER ? "cut over" : "same";
}

static void answer_review(void *data)
{
    Exchange *exchange = data;
    exchange_cancel_wait(exchange);
    transfer_forget_waiter(exchange->transfer, exchange);
    const Review *review = transfer_latest_review(exchange->transfer);
    if (review->error != NULL && review->is_over && exchange_is_method(exchange, "POST")) {
        respond_error(exchange, review->error, NULL);
        return;
    }
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_int(out, "id", review->id);
    put_string(out, "state", review_state(review));
    put_string(out, "problem", review->error == NULL ? NULL : review->error->message);
    put_int(out, "records", review->findings.records);
    put_int(out, "indexEntries", review->findings.hints);
    put_findings(out, "differences", &review->findings, FINDING_DIFFERENCE);
    put_findings(out, "repaired", &review->findings, FINDING_REPAIRED);
    put_findings(out, "damaged", &review->findings, FINDING_DAMAGE);
    if (review->kind == REVIEW_CUT_OVER)
        put_int(out, "pauseMs", review->findings.pause);
    end_object(out);
    respond_json(exchange, review->is_over ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED, out);
}

static void await_review(Exchange *exchange, double seconds)
{
    if (seconds == 0 || transfer_latest_review(exchange->transfer)->is_over) {
        answer_review(exchange);
        return;
    }
    transfer_await_review(exchange->transfer, answer_review, exchange);
    exchange_wait(exchange, seconds, answer_review, exchange);
}

static void begin_review(Exchange *exchange, ReviewKind kind)
{
    double seconds = query_number(exchange, "wait", 0, WAIT_SECONDS_MAX, WAIT_SECONDS_MAX);
    if (exchange->error == NULL && transfer_review(exchange->transfer, kind, &exchange->error))
        await_review(exchange, seconds);
}

void post_verify(Exchange *exchange)
{
    begin_review(exchange, body_flag(&exchange->body, "repair") ? REVIEW_REPAIR : REVIEW_VERIFY);
}

void post_cutover(Exchange *exchange)
{
    begin_review(exchange, REVIEW_CUT_OVER);
}

static void get_review(Exchange *exchange, bool is_cut_over)
{
    double seconds = query_number(exchange, "wait", 0, WAIT_SECONDS_MAX, 0);
    const Review *review = transfer_latest_review(exchange->transfer);
    if (exchange->error == NULL && (review == NULL || (review->kind == REVIEW_CUT_OVER) != is_cut_over))
        fail(&exchange->error, PAWL_ERROR_NOT_FOUND, "this node leads no %s", is_cut_over ? "cut-over" : "comparison");
    if (exchange->error == NULL)
        await_review(exchange, seconds);
}

void get_verify(Exchange *exchange)
{
    get_review(exchange, false);
}

void get_cutover(Exchange *exchange)
{
    get_review(exchange, true);
}

static const char *mirror_state(const TransferStatus *status)
{
    if (partitions_equal(status->cut_over, ALL_PARTITIONS))
        return "cut over";
    if (status->is_mirror_down)
        return "down";
    if (!partitions_are_none(status->cut_over))
        return "cutting over";
    return partitions_equal(status->progress.in_step, ALL_PARTITIONS) ? "in step" : "copying";
}

static void put_mirror(GString *out, const TransferStatus *status)
{
    const Progress *progress = &status->progress;
    bool is_over = partitions_equal(status->cut_over, ALL_PARTITIONS);
    bool is_filling = !is_over && progress->instances_mirrored < progress->instances;
    put_object(out, "mirror");
    put_string(out, "state", mirror_state(status));
    put_int(out, "partitionsInStep", partitions_count(progress->in_step));
    put_int(out, "partitionsCutOver", partitions_count(status->cut_over));
    put_real(out, "instances", is_filling ? (double)progress->instances : NAN);
    put_real(out, "instancesCopied", is_filling ? (double)progress->instances_mirrored : NAN);
    put_int(out, "recordsVerified", progress->records_verified);
    put_int(out, "lagMs", progress->lag);
    put_text(out, "problem", is_over ? NULL : progress->mirror_problem);
    end_object(out);
}

void put_transfers(GString *out, Transfers *transfer)
{
    TransferStatus status = transfer_status(transfer);
    if (partitions_are_none(status.to_move)) {
        put_string(out, "moves", NULL);
    } else {
        put_object(out, "moves");
        put_int(out, "left", partitions_count(status.to_move));
        put_int(out, "copying", partitions_count(status.progress.copying));
        put_int(out, "recordsCopied", status.progress.records_moved);
        put_text(out, "problem", status.progress.move_problem);
        end_object(out);
    }
    if (status.has_mirror)
        put_mirror(out, &status);
    else
        put_string(out, "mirror", NULL);
    progress_clear(&status.progress);
}
