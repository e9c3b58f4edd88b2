"""Notes slow work inside a transaction. On SQLite each holds the write lock, and so stalls votes.

`python -m tests.write_lock ARGUMENTS` runs a command of Foreclick's, and fails if it did any. Only
such a fresh process shows what is imported late.
"""

import sys
import traceback
from contextlib import ExitStack, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

from django.db import connections

ROOT = Path(__file__).parents[1]
SLOW = {
    "django.contrib.auth.hashers.MD5PasswordHasher.encode": "hashes a password",
    "django.core.mail.EmailMessage.send": "sends mail",
    "socket.socket.connect": "uses the network",
    "subprocess.Popen.__init__": "starts a program",
    "time.sleep": "sleeps",
    "PIL.Image.open": "reads a picture",
    "policies.checking.dom.parse_html": "parses a page",
    "guardrail.guards.scoring.report": "scores a guard",
}


def _place():
    """The product's innermost three calls."""
    frames = [
        f"{Path(frame.filename).relative_to(ROOT)}:{frame.name}"
        for frame in traceback.extract_stack()
        if frame.filename.startswith(f"{ROOT}/")
        and not frame.filename.startswith((f"{ROOT}/tests/", f"{ROOT}/."))
    ]
    return " > ".join(frames[-3:])


def _depth():
    return sum(len(one.atomic_blocks) for one in connections.all(initialized_only=True))


@contextmanager
def slow_work_in_transactions(own_transactions):
    """Gives a set that grows. `own_transactions` are those that the test has open around it."""
    found = set()

    def watched(function, deed):
        def call(*arguments, **options):
            if _depth() > own_transactions:
                found.add(f"{_place()} {deed}")
            return function(*arguments, **options)

        return call

    with ExitStack() as stack:
        for name, deed in SLOW.items():
            stack.enter_context(patch(name, watched(resolve_name(name), deed)))
        yield found


def main():
    from foreclick.cli import main

    found = set()

    def note(event, arguments):
        # The standard library's and Django's own modules are small.
        if event == "import" and connections.__dict__.get("settings") and _depth():
            package = arguments[0].partition(".")[0]
            if package not in (*sys.stdlib_module_names, "django"):
                found.add(f"{_place()} imports {package}")

    sys.addaudithook(note)
    main(standalone_mode=False)
    sys.exit("\n".join(["In a transaction:", *sorted(found)]) if found else 0)


if __name__ == "__main__":
    main()
