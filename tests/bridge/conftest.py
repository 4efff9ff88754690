import logging

import pytest

from tests.support.driver import PLAIN


@pytest.fixture
def with_scripts(open_session):
    def open_(*lua, **options):
        writer = open_session(lua=lua, **options)
        writer.set(max_length=4, **PLAIN)
        return writer

    return open_


@pytest.fixture
def printed(caplog):
    caplog.set_level(logging.INFO, "talewright.bridge")
    return lambda: [message.partition(": ")[2] for message in caplog.messages]
