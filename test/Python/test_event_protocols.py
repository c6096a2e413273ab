"""The check on events against a plain model, on seeded random protocols between three warps."""

import random
import re
import subprocess

from croq.testing.toolchain import TOOLS

SLOTS = 2
ORDERS = ["k", "k", "k", "k + 1", "k % 2", "0"]


def make_protocol(rng):
    """Whether each event is ready, and each warp's trip count and statements."""
    ready = [rng.random() < 0.5 for _ in range(2)]
    trips = rng.choice([1, 2, 3, 5, 40])
    warps = [(trips + (rng.random() < 0.15), []) for _ in range(3)]
    for event in range(2):
        first, *others = rng.sample(warps, 3)
        first[1].append(("trigger", event, "k"))
        if rng.random() < 0.3:
            others.pop()[1].append(("trigger", event, "k"))
        others[0][1].append(("wait", event, rng.choice(ORDERS)))
    for _, statements in warps:
        rng.shuffle(statements)
    return ready, warps


def hangs(ready, warps):
    senders = [sum(("trigger", e, "k") in body for _, body in warps) for e in range(2)]
    arrived = [[0] * SLOTS for _ in range(2)]
    queues = [
        [(verb, event, eval(order, {"k": k})) for k in range(trips) for verb, event, order in body]
        for trips, body in warps
    ]

    def step(queue):
        verb, event, order = queue[0]
        generation, slot = divmod(order, SLOTS)
        if verb == "wait" and arrived[event][slot] // senders[event] + ready[event] <= generation:
            return False
        arrived[event][slot] += verb == "trigger"
        return queue.pop(0)

    while any(step(queue) for queue in queues if queue):
        pass
    return any(queues)


def write(name, ready, warps):
    events = ", ".join(f"e{e}[{SLOTS}]{' = ready' * ready[e]}" for e in range(2))
    roles = " ".join(
        f"inthreads.async (g == {g}) foreach k in {trips} {{ "
        + " ".join(f"{verb} e{event}.at({order});" for verb, event, order in body)
        + " }"
        for g, (trips, body) in enumerate(warps)
    )
    body = f"shared event {events}; parallel g by 3 : group {{ {roles} }}"
    return f"__co__ void {name}() {{ parallel by 1 : block {{ {body} }} }}"


def test_exactly_the_protocols_that_hang_are_refused(tmp_path):
    rng = random.Random(0)
    protocols = [make_protocol(rng) for _ in range(300)]
    lines = [write(f"case{number}", *protocol) for number, protocol in enumerate(protocols)]
    (tmp_path / "all.co").write_text("\n".join(lines))
    translate = [TOOLS / "croq-translate", "--import-co", "--mlir-print-debuginfo", "all.co"]
    module = subprocess.check_output(translate, cwd=tmp_path, text=True)
    check = [TOOLS / "croq-opt", "--tileflow-check"]
    errors = subprocess.run(check, input=module, capture_output=True, text=True, check=False).stderr
    refused = {int(line) - 1 for line in re.findall(r"all.co:(\d+):\d+: error", errors)}
    hanging = {number for number, protocol in enumerate(protocols) if hangs(*protocol)}
    assert 50 < len(hanging) < 250
    assert [lines[number] for number in refused ^ hanging] == []
