"""The model for the next start: the last one that was chosen in the page, or the starter."""

from pydantic import ValidationError

from talewright.errors import StorageError
from talewright.modeling.catalogue import STARTER_MODEL
from talewright.modeling.choice import ModelChoice
from talewright.session.desk import Desk
from talewright.session.events import Notice, Publish


class LastModel:
    def __init__(self, desk: Desk, publish: Publish) -> None:
        self._desk, self._publish = desk, publish
        try:
            self.choice = ModelChoice.model_validate(desk.work.database.preference("model"))
        except ValidationError:
            # None yet, or one with an option that only a later version knows.
            self.choice = ModelChoice(name=STARTER_MODEL)

    def store(self, choice: ModelChoice) -> None:
        self.choice = choice.anchored()
        try:
            with self._desk.change() as work:
                work.database.set_preference("model", self.choice.without_key())
        except StorageError as error:
            self._publish(Notice("warning", f"The next start will not know this model. {error}"))
