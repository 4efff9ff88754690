from functools import partial

import pytest

from talewright.session.transfer import Destination
from talewright.story.formats.readers import read_file
from tests.formats.files import encoded


@pytest.fixture
def bring_in(writer):
    """Imports a file into the writer's session, and gives the report."""

    def bring_in_(file, answers=None, **to):
        read = partial(read_file, encoded(file), "", answers)
        return writer.session.transfer.bring_in(read, Destination(**to))

    return bring_in_
