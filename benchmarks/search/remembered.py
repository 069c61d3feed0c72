"""Keeps the local models' outputs in a file, so that a second run costs no model time. Not for timed runs."""

import sqlite3
import threading
from functools import cache

import numpy as np

from legajo.core.text import digest
from legajo.models.encoder import Encoder


@cache
def remember_in(folder):
    folder.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(folder / "outputs.db", isolation_level=None, check_same_thread=False, timeout=60)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF")
    database.execute("CREATE TABLE IF NOT EXISTS outputs (input TEXT PRIMARY KEY, output BLOB)")
    run, lock = Encoder.run, threading.Lock()

    def remembered(self, inputs):
        keys = [digest(f"{self.card.identity} {self.card.output} {each}") for each in inputs]
        with lock:
            known = [database.execute("SELECT output FROM outputs WHERE input = ?", [key]).fetchone() for key in keys]
        if missing := [number for number, row in enumerate(known) if row is None]:
            for number, output in zip(missing, run(self, [inputs[number] for number in missing]), strict=True):
                known[number] = (np.asarray(output, np.float32).tobytes(),)
            with lock:
                database.executemany("REPLACE INTO outputs VALUES (?, ?)", [(keys[n], *known[n]) for n in missing])
        return [np.frombuffer(output, np.float32) for (output,) in known]

    Encoder.run = remembered
