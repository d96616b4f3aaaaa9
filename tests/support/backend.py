"""A scripted ChatGPT backend on loopback, for Codex's built-in provider and a made-up login."""

import base64
import hashlib
import json
import ssl
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime

from support.provider import CREATED, Handler, Provider, Request, completed

CONFIG = """\
chatgpt_base_url = "{origin}/backend-api/"
openai_base_url = "{origin}/backend-api/codex"
cli_auth_credentials_store = "file"
[analytics]
enabled = false
[features]
plugins = false
enable_request_compression = false
"""
_WEBSOCKET_SALT = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def token(lifetime):
    """An unsigned token of a made-up account."""
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a", "chatgpt_user_id": "u"}
    claims = {"exp": int(time.time()) + lifetime, "https://api.openai.com/auth": account}
    parts = ({"alg": "none"}, claims, "unsigned")
    return ".".join(
        base64.urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") for p in parts
    )


class Backend(Provider):
    """Speaks WebSocket, or without `has_websocket` makes Codex fall back to HTTP."""

    def __init__(self, folder):
        super().__init__(handler=_Handler)
        self.has_websocket, self.refreshes, self.warm_ups = True, 0, []
        self.certificate, key = folder / "backend.pem", folder / "backend.key"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=scripted -days 2"
        make += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        files = "-out", self.certificate, "-keyout", key
        subprocess.run([*make.split(), *files], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.origin = f"https://127.0.0.1:{self.server_port}"

    def sign_in(self, machine, lifetime=3600):
        (machine.codex_home / "config.toml").write_text(CONFIG.format(origin=self.origin))
        tokens = dict.fromkeys(("id_token", "access_token"), token(lifetime))
        tokens |= {"refresh_token": "made-up", "account_id": "a"}
        login = {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        (machine.codex_home / "auth.json").write_text(json.dumps(login))
        machine.env |= {
            "CODEX_CA_CERTIFICATE": str(self.certificate),
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{self.origin}/token",
            # A call to any other host would end here, unanswered.
            "ALL_PROXY": self.origin,
            "NO_PROXY": "127.0.0.1",
        }

    def handle_error(self, *_):
        pass  # Codex drops its connections when it is stopped.


class _Handler(Handler):
    def do_POST(self):  # noqa: N802
        if self.path.endswith("/responses"):
            return super().do_POST()
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/token":
            return self.send_error(404)
        self.server.refreshes += 1
        return self._json({"access_token": token(3600), "refresh_token": "made-up-again"})

    def do_GET(self):  # noqa: N802
        if "/accounts/check" in self.path:
            account = {"id": "a", "workspace_backend_origin": self.server.origin}
            return self._json(
                {"accounts": [account | {"account_routing_override": "NO_CONSTRAINT"}]}
            )
        if "Sec-WebSocket-Key" not in self.headers:
            return self.send_error(404)
        if not self.server.has_websocket:
            return self.wfile.write(b"HTTP/1.1 426 Upgrade Required\r\nContent-Length: 0\r\n\r\n")
        proof = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + _WEBSOCKET_SALT).encode())
        self.wfile.write(
            b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(proof.digest())
        )
        with suppress(OSError, ValueError):
            self._converse()
        return None

    def _json(self, value):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body := json.dumps(value).encode())))
        self.end_headers()
        self.wfile.write(body)

    def _converse(self):
        """Answer each message, which holds only what was added since the one before."""
        history = []
        while True:
            body = json.loads(self._receive())
            history = (history if body.get("previous_response_id") else []) + body["input"]
            request = Request(json.dumps(body | {"input": history}).encode(), self.headers)
            if body.get("generate") is False:
                self.server.warm_ups.append(request)
                events = [CREATED, completed(0, 0)]
            else:
                reply = self.server.reply_to(request)
                if reply.status == 200:
                    events = [json.loads(e[6:]) for e in reply.body.split(b"\n\n") if e]
                else:
                    events = [{"type": "error", "status": reply.status} | json.loads(reply.body)]
            for event in events:
                data = json.dumps(event).encode()
                self.wfile.write(b"\x81\x7f" + len(data).to_bytes(8) + data)

    def _receive(self):
        _, length = self.rfile.read(2)
        if (length := length & 127) > 125:
            length = int.from_bytes(self.rfile.read(2 if length == 126 else 8))
        mask, data = self.rfile.read(4), self.rfile.read(length)
        return bytes(byte ^ mask[n % 4] for n, byte in enumerate(data))
