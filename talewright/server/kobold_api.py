"""The routes of KoboldAI's HTTP API."""

from typing import Any

from flask import Blueprint

from talewright.modeling.gen_state import FinishReason
from talewright.server.body import json_body
from talewright.session.request import GenerationRequest
from talewright.session.session import Session

Json = dict[str, Any]


def kobold_api(session: Session) -> Blueprint:
    api = Blueprint("kobold", __name__)

    @api.post("/generate")
    def generate() -> Json:
        result = session.generate(GenerationRequest.model_validate(json_body()))
        results = [
            {
                "text": output.text,
                # The two values that clients of KoboldCpp know. `stopped_by` tells more.
                "finish_reason": "length"
                if output.finish_reason is FinishReason.LENGTH
                else "stop",
                "stopped_by": output.finish_reason,
                "stop_sequence": output.stop_sequence,
                "prompt_tokens": result.prompt_tokens,
                "evaluated_tokens": result.evaluated_tokens,
                "completion_tokens": output.generated_tokens,
            }
            for output in result.sequences
        ]
        return {"results": results}

    return api
