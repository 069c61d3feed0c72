"""Draft the next migration from what has changed in the tables: `python -m legajo.storage.migrations.draft "Why"`."""

import sys
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

from legajo.storage import migrations


def draft(message: str) -> None:
    with create_engine("sqlite://").begin() as connection:
        migrations.migrate(connection)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        latest = ScriptDirectory.from_config(config).get_current_head()
        command.revision(config, message, autogenerate=True, rev_id=f"{int(latest or 0) + 1:04}")


if __name__ == "__main__":
    draft(" ".join(sys.argv[1:]))
