"""What the benchmark's Python workers share: they answer the requests that worker.go describes."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

Job = dict[str, Any]
Reply = dict[str, float]
Runner = Callable[[int], Reply]


def repeating(once: Callable[[], object]) -> Runner:
    def run(count: int) -> Reply:
        start = time.perf_counter()
        for _ in range(count):
            once()
        return {"seconds": time.perf_counter() - start}

    return run


def serve(preparers: dict[str, Callable[[Job], Runner]]) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    prepared: dict[str, Runner] = {}
    for line in sys.stdin:
        request = json.loads(line)
        key = json.dumps(request["job"])
        if key not in prepared:
            prepared[key] = preparers[request["job"]["work"]](request["job"])
        print(json.dumps(prepared[key](request["count"])), file=replies, flush=True)
