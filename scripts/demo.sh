#!/usr/bin/env bash
# Runs the examples on a server with a store of its own, agents in three languages and an external-task worker.
# On a terminal they then stay up until Ctrl-C. Otherwise they stop at once.
set -euo pipefail
cd "$(dirname "$0")/.."

pawl=${PAWL_BIN:-build/pawl}
decode=${DECODE_BIN:-build/c/examples/three-languages/decode}
work=$(mktemp -d)
server=
workers=

stop() {
    trap '' INT TERM
    for pid in $workers $server; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
    rm -rf "$work"
}
trap stop EXIT
trap 'exit 130' INT TERM

# Sets PAWL_URL, or fails if the server does not come up on port $1.
start_server() {
    : >"$work/server.log"
    "$pawl" serve --listen "127.0.0.1:$1" --store "sqlite:$work/pawl.db" >>"$work/server.log" 2>&1 &
    server=$!
    until PAWL_URL=$(sed -n 's/^Pawl is listening on //p' "$work/server.log") && [[ -n $PAWL_URL ]]; do
        kill -0 "$server" 2>/dev/null || { server= && return 1; }
        sleep 0.05
    done
}

unset PAWL_NAMESPACE PAWL_TOKEN ZENATON_APP_ID ZENATON_APP_ENV ZENATON_HANDLE_ONLY ZENATON_HANDLE_EXCEPT
export PAWL_URL
if ! { [[ -t 1 ]] && start_server 7295; } && ! start_server 0; then
    cat "$work/server.log" >&2
    exit 1
fi
echo "Pawl is listening on $PAWL_URL"

node sdk/node/bin/pawl-agent.js --boot examples/boot.mjs &
workers=$!
build/python/bin/python -m pawl.agent --boot examples/three-languages/tariff.py &
workers+=" $!"
"$decode" &
workers+=" $!"
node examples/bpmn-order/js/workers.mjs &
workers+=" $!"

printf '\n== Orders, with compensation (examples/order) ==\n'
node examples/order/run.mjs
printf '\n== Customer acquisition (examples/customer-acquisition) ==\n'
node examples/customer-acquisition/run.mjs
printf "\n== Orders in BPMN, served by Camunda's own client (examples/bpmn-order) ==\n"
node examples/bpmn-order/run.mjs
printf '\n== A BPMN model calls a Node workflow with tasks in Python and C (examples/three-languages) ==\n'
node examples/three-languages/run.mjs
printf '\n== pawl list ==\n'
"$pawl" list
echo

if [[ -t 1 ]]; then
    cat <<TEXT
The dashboard is at $PAWL_URL

The server and its workers are still running. In another terminal, try this, and watch it there:

    export PAWL_URL=$PAWL_URL
    $pawl start Order --key order-4 --input '{"id": "order-4", "items": ["lamp"], "total": 40}'
    $pawl list

Press Ctrl-C to stop them.
TEXT
    trap 'exit 0' INT TERM
    wait "$server"
fi
