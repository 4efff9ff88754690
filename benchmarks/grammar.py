"""What a JSON Schema costs, and whether replies keep to it: `python -m benchmarks.grammar`."""

import argparse
import json
import sys
from functools import partial
from random import Random
from typing import Any

from benchmarks.engine import Case, compare
from talewright.modeling.backends import find_model
from talewright.modeling.cache import ContextCache
from talewright.modeling.decode import generate
from talewright.modeling.gen_state import FinishReason, GenState, SequenceState
from talewright.modeling.grammar import Grammar
from talewright.modeling.samplers import SamplerSettings
from talewright.modeling.stoppers import CoreStopper
from tests.modeling.random_schemas import faults, random_schema

WINDOW = 2048
CHARACTER = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 24},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "mood": {"enum": ["calm", "wary", "angry"]},
        "gold": {"type": "number"},
        "past": {"type": "string"},
    },
    "required": ["name", "age", "mood", "gold", "past"],
    "additionalProperties": False,
}
# Neither can be finished within the budget, so every case writes the same number of tokens.
ENDLESS = {
    "An array of records": {"type": "array", "items": CHARACTER, "minItems": 1000},
    "One long string": {"type": "string", "minLength": 100_000},
}


def ask(
    cache: ContextCache, question: str, schema: dict[str, Any] | None, max_tokens: int, seed: int
) -> SequenceState:
    """Without a schema, the reply takes the whole budget."""
    tokenizer = cache.model.tokenizer
    state = GenState(tokenizer, SamplerSettings(), max_tokens, WINDOW, seed)
    state.banned = tokenizer.end_ids
    state.grammar = None if schema is None else Grammar.from_json_schema(schema, tokenizer)
    context = tokenizer.encode_question(question)
    list(generate(state, cache, lambda _: context, [CoreStopper()]))
    return state.sequences[0]


def measure_cost(cache: ContextCache, tokens: int, rounds: int) -> None:
    reply = partial(ask, cache, "Describe the people of a harbour town, in JSON.")
    cases: dict[str, Case] = {
        name: partial(reply, schema, tokens, seed=0)
        for name, schema in {"No schema": None, **ENDLESS}.items()
    }
    compare(f"{tokens} tokens, with the schema's compilation (target: 1.100)", cases, rounds)


def count_invalid_replies(cache: ContextCache, schemas: int, max_tokens: int) -> int:
    finished = invalid = 0
    for seed in range(schemas):
        schema = random_schema(Random(seed))
        question = f"Write a short JSON value that fits this schema: {json.dumps(schema)}"
        reply = ask(cache, question, schema, max_tokens, seed)
        if reply.finish_reason == FinishReason.END_TOKEN:
            finished += 1
            if found := faults(reply.text, schema):
                invalid += 1
                print(f"  Seed {seed} wrote {reply.text!r}: {'; '.join(found)}")
    print(f"\n{schemas} random schemas: {finished} finished within {max_tokens} tokens")
    print(f"  {invalid} of those are invalid")
    return invalid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--schemas", type=int, default=200)
    parser.add_argument("--tokens", type=int, default=64, help="the budget of each reply")
    options = parser.parse_args()
    cache = ContextCache(find_model(options.model).load(lambda *_: None))
    measure_cost(cache, options.tokens, options.rounds)
    if count_invalid_replies(cache, options.schemas, options.tokens):
        sys.exit(1)


if __name__ == "__main__":
    main()
