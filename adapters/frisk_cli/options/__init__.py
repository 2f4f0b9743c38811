"""The target and the options that the commands share."""

from frisk_cli.options.base import (
    FOLDER,
    MAYBE_PATH,
    OUTPUT_PATH,
    Callback,
    IntParam,
    TargetCommand,
    decorate,
    lock_option,
    refuse_default_link,
    refuse_unused,
    seconds_option,
    was_typed,
)
from frisk_cli.options.reports import (
    allow_option,
    format_option,
    no_lock_option,
    policy_options,
    quiet_option,
    refuse_clashes,
    report_options,
    save_option,
    screen_options,
    write_baseline_option,
)
from frisk_cli.options.servers import (
    backend_option,
    bearer_token,
    env_variables,
    image_option,
    remote_options,
    sandbox_options,
    start_option,
)
from frisk_cli.options.targets import (
    config_option,
    local_target_options,
    target_options,
    warn_of_risks,
)
