"""The real command, serving a model that needs no loading: `python -m` this, with its flags."""

import time

from talewright import cli
from talewright.modeling import backends
from talewright.modeling.model import ModelSource
from tests.support.scripted import ScriptedModel

TOKEN_SECONDS = 0.005

if __name__ == "__main__":
    model = ScriptedModel()
    model.before_step = lambda: time.sleep(TOKEN_SECONDS)
    backends.find_model = lambda name, **_: ModelSource(name, lambda _: model)
    cli.main()
