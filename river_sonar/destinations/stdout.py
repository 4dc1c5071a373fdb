"""Events as JSON lines on standard output."""

import json
import os
from collections.abc import Sequence

from ..servers.problems import LiveError
from ..state.journal import Entry


class StandardOutput:
    address = "stdout"
    most_at_once = 100
    needs_reminders = False

    def __str__(self) -> str:
        return "Standard output"

    def send(self, entries: Sequence[Entry]) -> None:
        data = "".join(json.dumps(entry.body) + "\n" for entry in entries).encode()
        try:
            while data:  # not through sys.stdout, whose lock a stalled reader would hold at exit
                data = data[os.write(1, data) :]
        except OSError as error:
            raise LiveError(f"{self} cannot be written: {error.strerror}.") from None
