"""When consolidation is due, and which process runs it."""

from datetime import datetime, timedelta

from croniter import CroniterError, croniter
from sqlalchemy import Connection, select

from legajo.errors import ConfigError
from legajo.storage.database import Database
from legajo.storage.queries import get_fact, set_fact
from legajo.storage.tables.core import history

LAST_RUN = "consolidated_at"
CLAIM = "consolidation_claimed_at"
# After this long a claimant is taken to have died. If it was only slow, a second run does no harm.
LEASE = timedelta(minutes=30)


def claim(database: Database, schedule: str, now: datetime) -> bool:
    """True for the one process that should consolidate now. It must then call `record_run`."""
    with database.read() as connection:
        if not _is_due(connection, schedule, now):
            return False
    with database.write() as connection:
        if due := _is_due(connection, schedule, now):
            set_fact(connection, CLAIM, now.isoformat())
    return due


def record_run(database: Database, started: datetime) -> None:
    with database.write() as connection:
        set_fact(connection, LAST_RUN, started.isoformat())
        set_fact(connection, CLAIM, "")


def _is_due(connection: Connection, schedule: str, now: datetime) -> bool:
    claimed = _moment(connection, CLAIM)
    if claimed is not None and abs(now - claimed) < LEASE:
        return False
    first_write = select(history.c.at).order_by(history.c.id).limit(1)
    since = _moment(connection, LAST_RUN) or connection.scalar(first_write) or now
    try:
        return bool(croniter(schedule, since).get_next(datetime) <= now)
    except CroniterError as error:
        raise ConfigError(
            f'consolidation.schedule is "{schedule}", which is no cron schedule. Sundays at 06:00 UTC is "0 6 * * 0".'
        ) from error


def _moment(connection: Connection, fact: str) -> datetime | None:
    value = get_fact(connection, fact)
    return datetime.fromisoformat(value) if value else None
