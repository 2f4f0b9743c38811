"""The subcommands. Each module defines one `command`, and is imported only when it is used."""

# Each summary repeats the first line of its command's help, so that listing them imports nothing.
SECTIONS = {
    "Start here": {
        "scan": "Check what a server advertises, and lock a new one that passes.",
        "detonate": "Call a server's tools in a sandbox, and judge what it does.",
        "approve": "Show how a server differs from the lock, and accept the change.",
        "verify": "Fail if a server is unapproved, has changed, or touches a decoy.",
    },
    "Protect a server in use": {
        "protect": "Wrap a client's approved servers in `frisk run`.",
        "run": "Stand in for an approved server, and hold it to its approval.",
    },
    "Look closer": {
        "audit": "Check a server's definitions, protocol, source and dependencies.",
        "compare": "Say what an update changes, before you take it.",
        "check-http": "Check the HTTP endpoint of a server that you operate.",
        "batch": "Scan or detonate a long list of servers.",
    },
    "Watch over time": {
        "init": "Make a config and an empty history for `frisk watch`.",
        "watch": "Poll servers, keep their history, and print each event.",
        "history": "Show what `frisk watch` saw, and what `frisk run` decided.",
        "diff": "Show how a server, as last watched, differs from its approval.",
    },
    "Share and use results": {
        "badge": "Sign a scan's result, and check what others have signed.",
        "index": "Make, check and browse an index of badges.",
        "pin": "Print a launch entry for a version with a trusted badge.",
        "install": "Install the very file that a trusted, passing badge signs.",
    },
    "Learn and set up": {
        "rules": "List every rule.",
        "explain": "Say what a rule looks for, and what to do when it fires.",
        "doctor": "Say what works on this machine, and how to get the rest.",
        "selftest": "Detonate the bundled, inert servers, and check each verdict.",
        "login": "Log in to a remote server, with OAuth.",
        "logout": "Revoke and delete the login to a remote server.",
        "completion": "Print the script that sets up tab completion in a shell.",
    },
}
BADGE_COMMANDS = {
    "keygen": "Make a signing key, and print its id.",
    "sign": "Sign a saved JSON report, as --sign would have.",
    "verify": "Say whether a badge is intact, trusted and current.",
    "svg": "Draw an intact badge as an SVG, for a README.",
    "publish": "Verify a badge, and add it to an index.",
    "revoke": "Revoke one version, whoever signed its badges.",
}
