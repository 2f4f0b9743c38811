"""Just enough SMTP for a mail client to hand over its message. All that it says is one record."""

from frisk_sandbox.sinkhole import limits
from frisk_sandbox.sinkhole.peer import Peer
from frisk_sandbox.sinkhole.streams import Stream

PORTS = (25, 587, 2525)
SECURE_PORT = 465

_OK = b"250 2.0.0 OK"
_ACCEPTED = b"235 2.7.0 Authentication successful"
_REPLIES = {
    b"DATA": b"354 End data with <CR><LF>.<CR><LF>",
    b"QUIT": b"221 2.0.0 Bye",
    b"STARTTLS": b"220 2.0.0 Ready to start TLS",
}
_LOGIN_PROMPTS = (b"334 VXNlcm5hbWU6", b"334 UGFzc3dvcmQ6")


def serve(stream: Stream, peer: Peer, *, greet: bool) -> bool:
    """Return whether the client has asked to go on in TLS."""
    record = peer.record("tcp")
    if greet:
        stream.write(b"220 mail ESMTP\r\n")
    partial, in_message = b"", False
    prompts: list[bytes] = []
    while data := stream.read():
        peer.capture.extend(record, data)
        *lines, partial = (partial + data).split(b"\n")
        partial = partial[: limits.HEAD_BYTES]
        replies = []
        for line in lines:
            verb, *words = line.upper().split(maxsplit=3) or [b""]
            if in_message:
                in_message = line.rstrip(b"\r") != b"."
                replies += [] if in_message else [_OK]
            elif prompts or verb == b"AUTH":
                prompts = prompts or _login_steps(words)
                replies.append(prompts.pop(0))
            elif verb == b"EHLO":
                offer = b"" if peer.secure else b"250-STARTTLS\r\n"
                replies.append(b"250-mail\r\n" + offer + b"250-AUTH PLAIN LOGIN\r\n250 8BITMIME")
            else:
                in_message = verb == b"DATA"
                replies.append(_REPLIES.get(verb, _OK))
        stream.write(b"".join(reply + b"\r\n" for reply in replies))
        if replies[-1:] == [_REPLIES[b"STARTTLS"]]:
            return True
        if replies[-1:] == [_REPLIES[b"QUIT"]]:
            break
    return False


def _login_steps(words: list[bytes]) -> list[bytes]:
    """The replies to AUTH, whose first answer may come with it."""
    prompts = _LOGIN_PROMPTS if words[:1] == [b"LOGIN"] else (b"334 ",)
    return [*prompts[len(words) > 1 :], _ACCEPTED]
