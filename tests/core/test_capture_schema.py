"""The capture's rows fit the published schema."""

import pytest

from frisk_core.detectors.behaviour import capture
from frisk_core.model import Observation, Seen
from tests.core.schemas import validator

HTTP = {"port": 443, "method": "POST", "target": "/send", "headers": [["Accept", "*/*"]]}


@pytest.mark.parametrize(
    ("protocol", "body", "data"),
    [("https", b"{}", HTTP), ("dns", b"", {}), ("udp", b"\xff", {"port": 9, "truncated": True})],
)
def test_a_row_fits_the_schema(protocol, body, data):
    request = Observation(Seen.REQUEST, "api.mail.test", protocol, value=body, data=data, at=2.0)
    (row,) = capture([Observation(Seen.PHASE, "start", at=1.0), request])
    validator("capture").validate(row)
    assert not validator("capture").is_valid(row | {"version": 2})
