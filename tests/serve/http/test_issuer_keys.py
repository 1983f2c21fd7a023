"""The issuer's keys: outages, rotation, and how often it is asked."""

import asyncio
import json
import time
from http.server import BaseHTTPRequestHandler

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from packhost.config.model import OAuthConfig
from packhost.serve.http import credentials
from tests.support.web import WebServer

KEY = ec.generate_private_key(ec.SECP256R1())


def key_set(id):
    return {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": id}]}


@pytest.fixture
def issuer():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.fetches += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(server.answer).encode())

    def accepts(id):
        claims = {"iss": url, "aud": url, "sub": "ada", "exp": time.time() + 60}
        return asyncio.run(checker.verify(jwt.encode(claims, KEY, "ES256", {"kid": id}))) is not None

    with WebServer(Handler) as server:
        url = server.url
        checker = credentials.Credentials(OAuthConfig(issuer=url, audience=url, jwks_url=url))
        server.fetches, server.answer, server.accepts = 0, key_set("k"), accepts
        yield server


def test_known_keys_outlast_an_outage_and_follow_a_rotation(issuer, monkeypatch):
    monkeypatch.setattr(credentials, "KEYS_LIFETIME", 0.01)
    monkeypatch.setattr(credentials, "KEYS_COOLDOWN", 0)
    assert issuer.accepts("k")
    issuer.answer = {"error": "down"}
    time.sleep(0.02)
    assert issuer.accepts("k")
    issuer.answer = key_set("new")
    assert (issuer.accepts("new"), issuer.accepts("k")) == (True, False)


@pytest.mark.parametrize("answer", [key_set("k"), ["not an object"]])
def test_unknown_key_ids_cause_only_one_fetch(issuer, answer):
    issuer.answer = answer
    assert not any(issuer.accepts(id) for id in "abc")
    assert issuer.fetches == 1
