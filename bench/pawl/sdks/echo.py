"""The client of payloads.js. For each line of JSON it prints the ms that the value takes through a task and back."""

import json
import sys
import time

import pawl

echo = pawl.remote_workflow("echo")

with pawl.Client() as client:
    for text in sys.stdin.buffer:
        value = json.loads(text)
        began = time.perf_counter()
        result = client.start(echo, value).result()
        elapsed = time.perf_counter() - began
        if result != value:
            raise ValueError("wrong result: the value has changed")
        print(elapsed * 1000, flush=True)
