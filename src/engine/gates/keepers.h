/* What the rest of the engine tells the gates. */
#pragma once

#include "engine/peers/peers.h"

void gates_init(Engine *engine);
void gates_clear(Engine *engine);
/* Admits what it can. Returns the time when there may be more to do, or 0. */
int64_t gates_work(Engine *engine);
/* For a clock that jumps, and so must not stop for each look for agents: looks at once, and leaves those out. */
void gates_look_now(Engine *engine);
int64_t gates_next_due(const Engine *engine);

/* The namespace has a new catalog. */
void gates_note_catalog(Engine *engine, Text *space);
/* Partitions have moved, or a commit is unknown. So a keeper may have to come or go, or may have missed something. */
void gates_note_upheaval(Engine *engine);
/* One of this node's lanes has committed it. */
void gates_note_write(Engine *engine, const Write *write);
/* See Effects' `attempted`. */
void gates_note_attempt(Engine *engine, Text *space, const Policy *policy, Text *failure);

void receive_gate_changes(Peer *peer, Reading *fields);
void receive_gate_doubt(Peer *peer, Reading *fields);
void receive_gate_attempt(Peer *peer, Reading *fields);
void receive_gate_question(Peer *peer, Reading *fields);
void receive_gate_report(Peer *peer, Reading *fields);
