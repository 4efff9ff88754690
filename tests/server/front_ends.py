"""What front ends send, and how they read what comes back."""

import json
import re
import socket
from threading import Semaphore
from urllib.parse import urlsplit

import requests

from tests.support.driver import PATIENCE_SECONDS
from tests.support.processes import eventually

TAVERN_CLASSIC = {
    "max_length": 6,
    "max_context_length": 4096,
    "singleline": False,
    "sampler_seed": 7,
    **dict.fromkeys(["use_story", "use_memory", "use_authors_note", "use_world_info"], False),
    "temperature": 0,
    "top_p": 0,
    "top_k": 0,
    "top_a": 0,
    "tfs": 0.9,
    "typical": 1,
    "rep_pen": 1.1,
    "rep_pen_range": 600,
    "rep_pen_slope": 0.7,
    "min_p": 0,
    "sampler_order": [6, 0, 1, 3, 4, 2, 5],
    "stop_sequence": ["\nAnn:", "\n***"],
    "mirostat": 0,
    "mirostat_tau": 5,
    "mirostat_eta": 0.1,
    "use_default_badwordsids": False,
    "grammar": "",
}
TAVERN_TEXT_COMPLETION = {
    **dict.fromkeys(["max_tokens", "max_new_tokens", "n_predict", "num_predict"], 6),
    **dict.fromkeys(["truncation_length", "num_ctx"], 4096),
    "stop": ["\nAnn:"],
    "stopping_strings": ["\nAnn:"],
    **dict.fromkeys(["rep_pen", "repetition_penalty", "repeat_penalty"], 1.1),
    **dict.fromkeys(["rep_pen_range", "repetition_penalty_range", "repeat_last_n"], -1),
    **dict.fromkeys(["typical", "typical_p", "tfs", "tfs_z", "rep_pen_slope"], 1),
    **dict.fromkeys(["seed", "sampler_seed", "top_k"], -1),
    **dict.fromkeys(["mirostat", "mirostat_mode", "top_a", "top_p", "min_p", "skew"], 0),
    **dict.fromkeys(["frequency_penalty", "presence_penalty", "smoothing_factor"], 0),
    **dict.fromkeys(["min_tokens", "max_tokens_second", "xtc_probability"], 0),
    **dict.fromkeys(["ban_eos_token", "ignore_eos", "legacy_api"], False),
    **dict.fromkeys(["grammar", "grammar_string", "negative_prompt", "custom_token_bans"], ""),
    "temperature": 5,
    "sampler_order": [6, 0, 1, 3, 4, 2, 5],
    "xtc_threshold": 0.1,
    "mirostat_tau": 5,
    "mirostat_eta": 0.1,
    "smoothing_curve": 1,
    "guidance_scale": 1,
    "dry_multiplier": 0.8,
    "dry_base": 1.75,
    "dry_allowed_length": 2,
    "dry_penalty_last_n": 0,
    "dry_sequence_breakers": json.dumps(["\n", ":", '"', "*"]),
    "add_bos_token": True,
    "skip_special_tokens": True,
    "banned_strings": [],
    "api_type": "koboldcpp",
    "api_server": "http://127.0.0.1:5000",
    "model": "any",
    "logit_bias": {"97": -5},
    "logprobs": 10,
    "n_probs": 10,
    "dynamic_temperature": True,
    "dynatemp_low": 4,
    "dynatemp_high": 6,
    "dynatemp_range": 1,
    "dynatemp_exponent": 1,
}
LITE = {
    "n": 1,
    "max_length": 6,
    "max_context_length": 4096,
    "quiet": True,
    "genkey": "KCPP1234",
    "temperature": 0.7,
    "top_p": 0.92,
    "top_k": 100,
    "top_a": 0,
    "typical": 1,
    "tfs": 1,
    "rep_pen": 1.07,
    "rep_pen_range": 360,
    "rep_pen_slope": 0.7,
    "min_p": 0,
    "sampler_order": [6, 0, 1, 3, 4, 2, 5],
    "stop_sequence": ["\nAnn:"],
    "trim_stop": True,
    "dynatemp_range": 0,
    "dynatemp_exponent": 1,
    "smoothing_factor": 0,
    "presence_penalty": 0,
    "mirostat": 0,
    "mirostat_tau": 5,
    "mirostat_eta": 0.1,
    "grammar": "",
    "dry_multiplier": 0.8,
    "dry_base": 1.75,
    "dry_allowed_length": 2,
    "dry_penalty_last_n": 360,
    "dry_sequence_breakers": ["\n", ":", '"', "*"],
    "xtc_threshold": 0.2,
    "xtc_probability": 0.5,
    "logit_bias": {},
    "banned_tokens": [],
    "use_default_badwordsids": False,
    "bypass_eos": False,
    "render_special": False,
    "images": [],
    "logprobs": False,
    "memory": "[Ann sails.]\n",
}


def post(url, path, **body):
    reply = requests.post(url + path, json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()


def lite_events(url, **body):
    """Lite finds an event only in exactly this form."""
    reply = requests.post(f"{url}/api/extra/generate/stream", json=body)
    assert reply.headers["Content-Type"].startswith("text/event-stream"), reply.text
    assert re.fullmatch(r"(event: message\ndata: \{[^\n]*\}\n\n)+", reply.text)
    return [json.loads(data) for data in data_of(reply)]


def data_of(reply):
    """As SillyTavern reads a stream."""
    return re.findall(r"(?m)^data: (.*)$", reply.text)


def tokens_of(events):
    return [event["token"] for event in events if event["token"]]


def send(url, path, **body):
    """A request on a bare connection, which the test may leave unread or close."""
    address, data = urlsplit(url), json.dumps(body).encode()
    connection = socket.create_connection((address.hostname, address.port), PATIENCE_SECONDS)
    head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {len(data)}\r\n\r\n"
    connection.sendall(head.encode() + data)
    return connection


def wait_for_queue(url, length):
    eventually(lambda: requests.get(f"{url}/api/extra/perf").json()["queue"] == length)


def hold(model, call):
    """Stops the model inside its nth call from now. Gives ways to wait for that, and to go on."""
    reached, released, calls = Semaphore(0), Semaphore(0), []

    def before_step():
        calls.append(None)
        if len(calls) == call:
            reached.release()
            released.acquire(timeout=PATIENCE_SECONDS)

    model.before_step = before_step
    return lambda: reached.acquire(timeout=PATIENCE_SECONDS), released.release


def fail_at(model, call, error):
    calls = []

    def before_step():
        calls.append(None)
        if len(calls) == call:
            raise error

    model.before_step = before_step
