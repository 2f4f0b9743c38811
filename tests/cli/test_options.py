"""The groups of options, on a command that only records what it is given."""

import click
import pytest
from click.testing import CliRunner

from frisk_cli import options


def invoke(*words, env=None):
    given = []

    @click.command(cls=options.TargetCommand)
    @options.screen_options
    @options.local_target_options
    def command(selection, reporter):
        given.append(selection)

    return CliRunner().invoke(command, words, env=env), given


def test_the_image_comes_from_the_option_or_else_the_variable():
    env = {"FRISK_SANDBOX_IMAGE": "usual"}
    for words, image in ((("--sandbox-image", "mine"), "mine"), ((), "usual")):
        _, [selection] = invoke("--backend", "podman", *words, "server", env=env)
        assert (selection.server.backend, selection.server.image) == ("podman", image)


def test_a_config_s_servers_get_the_image(tmp_path):
    config = tmp_path / "mcp.json"
    config.write_text('{"mcpServers": {"a": {"command": "server"}}}')
    _, [selection] = invoke("--backend=docker", "--sandbox-image=mine", "--config", str(config))
    assert [entry.server.image for entry in selection.entries] == ["mine"]


def test_an_image_without_a_container_is_pointed_out():
    assert "only to a container" in invoke("--sandbox-image", "mine", "server")[0].output
    assert invoke("server", env={"FRISK_SANDBOX_IMAGE": "usual"})[0].output == ""


@pytest.mark.parametrize(
    ("word", "error"),
    [
        ("https://server.test/mcp", "a remote server can't be detonated or sandboxed"),
        *((flag, "No such option") for flag in ("--no-sandbox", "--file", "--auth-env")),
    ],
)
def test_a_local_target_must_run_in_a_sandbox(word, error):
    result, given = invoke(word)
    assert error in result.output
    assert given == []
