"""KoboldAI's routes for the model, the story, world info and the settings."""

from flask import Blueprint

from talewright.server.kobold.config import config_routes
from talewright.server.kobold.model import model_routes
from talewright.server.kobold.story import story_routes
from talewright.server.kobold.world_info import folder_routes, world_info_routes
from talewright.session.session import Session


def kobold_api(session: Session, *others: Blueprint) -> Blueprint:
    """`others` are served under the same prefix."""
    api = Blueprint("KoboldAI", __name__)
    for routes in others:
        api.register_blueprint(routes)
    for make in (model_routes, story_routes, world_info_routes, folder_routes, config_routes):
        api.register_blueprint(make(session))
    return api
