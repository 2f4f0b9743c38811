"""The target and the options that the commands share."""

from frisk_cli.options.base import OUTPUT_PATH, Callback, decorate, seconds_in_range
from frisk_cli.options.reports import (
    allow_option,
    lock_option,
    policy_options,
    quiet_option,
    refuse_clashes,
    report_options,
    save_option,
    screen_options,
)
from frisk_cli.options.sandbox import (
    SANDBOX_OPTIONS,
    backend_option,
    granted_variables,
    image_option,
)
from frisk_cli.options.targets import (
    DEFAULT_AUTH_ENV,
    TargetCommand,
    bearer_token,
    local_target_options,
    remote_options,
    sandbox_options,
    target_options,
    warn_of_risks,
)

__all__ = [
    "DEFAULT_AUTH_ENV",
    "OUTPUT_PATH",
    "SANDBOX_OPTIONS",
    "Callback",
    "TargetCommand",
    "allow_option",
    "backend_option",
    "bearer_token",
    "decorate",
    "granted_variables",
    "image_option",
    "local_target_options",
    "lock_option",
    "policy_options",
    "quiet_option",
    "refuse_clashes",
    "remote_options",
    "report_options",
    "sandbox_options",
    "save_option",
    "screen_options",
    "seconds_in_range",
    "target_options",
    "warn_of_risks",
]
