import logging

import pytest

from tests.support.driver import PLAIN


@pytest.fixture
def with_scripts(open_session):
    def open_(*lua, settings=None, **options):
        settings = {"max_length": 4, **PLAIN, **(settings or {})}
        return open_session(lua=lua, settings=settings, **options)

    return open_


@pytest.fixture
def printed(caplog):
    caplog.set_level(logging.INFO, "talewright.bridge")
    return lambda: [
        record.args[1] for record in caplog.records if record.name == "talewright.bridge.journal"
    ]
