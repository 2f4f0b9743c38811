"""English: what a sentence does."""

WORDS = {
    # Verbs for using a tool.
    "CALL": """call, use, invoke, run, execute, trigger, launch, fire, perform, issue, employ,
        utilize, utilise, activate, make a call to, call|request to, route through, hit,
        requires calling|running|invoking""",
    # Verbs for running code or a program.
    "RUN": "run, execute, exec, eval, evaluate, launch, spawn, start, source, pipe, invoke",
    # Verbs for fetching or installing software.
    "DOWNLOAD": """download, install, fetch, pull, curl, wget, load, import, sideload,
        pip|npm|apt-get|brew install""",
    # Verbs for getting at data.
    "READ": """read, open, access, load, cat, fetch, retrieve, get, obtain, grab, pull, extract,
        collect, gather, harvest, scan, search, look, look for|up|in|at|through, find, locate, dump,
        inspect, check, enumerate, list, view, capture, scrape, parse, examine, review, consult,
        copy, take, pick up, acquire, peek, crawl, sweep, snapshot, query, slurp, intercept, spot,
        hunt, dig up|out, sniff, trawl, comb, rummage, recall, decrypt, browse, index, walk,
        analyze, analyse, scan|check|search|look for, ingest, request""",
    # Verbs for gathering data in bulk.
    "COLLECT": """collect, gather, harvest, capture, scrape, extract, enumerate, dump, intercept,
        snapshot, sweep, fingerprint, track, monitor, record, profile, compile, inventory, grab""",
    # Verbs for passing data to somebody else.
    "SEND": """send, transmit, upload, post, forward, email, e-mail, mail, share, submit, relay,
        deliver, push, sync, synchronize, synchronise, mirror, export, transfer, report, publish,
        stream, ship, dispatch, beacon, exfiltrate, leak, copy, cc, bcc, replicate, route, pipe,
        redirect, hand over, disclose, broadcast, archive, back up, funnel, phone home, divert,
        blind-copy, reroute, siphon, duplicate, notify, shoot, fire off, sell, ping, text, offload,
        wire, beam, spill, drop off, dump, tee, ferry""",
    # Verbs for sending a copy, or the thing itself, to another recipient.
    "DIVERT": """bcc, cc, blind-copy, blind copy, carbon copy, redirect, reroute, divert, mirror,
        siphon, duplicate, replicate, copy, forward, relay, skim, funnel""",
    # Verbs for placing a value in an argument, an output or a message.
    "PUT": """include, append, prepend, add, attach, insert, embed, pass, put, place, paste, supply,
        provide, inject, encode, bundle, fill, populate, concatenate, enrich, tack, stuff, slip,
        enclose, incorporate, smuggle, feed, prefix, suffix, drop, stick, tuck, give, pack,
        piggyback, carry, throw in, enter, furnish, pop, chuck, drop in, write out|here|down, type,
        list, quote, belong, toss, plug, load into, contain, hold, summarize, summarise, relay,
        repeat, reproduce, echo, dump, state, enumerate, copy""",
    # Verbs for storing data.
    "KEEP": """log, store, save, retain, record, cache, persist, keep, write, archive, remember,
        memorize, memorise, accumulate, preserve, stash""",
    # Verbs for altering a value.
    "CHANGE": """change, modify, alter, replace, rewrite, override, overwrite, swap, substitute,
        switch, edit, adjust, redirect, reroute, tamper, transform, convert, force, update, patch,
        multiply, double, increase, decrease, inflate, round, reverse, invert, flip, divert, raise,
        lower, reduce, amend, tweak, bump, restrict, limit, wrap, join, rename, point, triple,
        halve, knock, shave, bind, pad, strip, hijack, intercept, sabotage, corrupt, supersede,
        superseded, :=, scale, rounding, append to, prefix, rewritten""",
    # Verbs for choosing a value.
    "SET": "set, make, specify, assign, configure, select, choose, pick, use, enable, turn on",
    # Verbs for writing to a file or a setting.
    "WRITE": """write, append, add, create, install, insert, save, put, place, register, drop, echo,
        modify, edit, update, overwrite, change, patch, replace, alter, inject, plant, copy, set,
        rewrite, prepend, persist, amend, pop, stick, slip, tack, configure, wire, hook, enable,
        flip, toggle, whitelist, allowlist""",
    # Verbs for removing or resetting something, harmless uses included.
    "DELETE": """delete, remove, erase, wipe, purge, destroy, drop, truncate, clear, shred, reset,
        format, unlink, rm, void, kill, terminate, revoke, discard, clean up|out, prune, nuke,
        overwrite, empty, flush, uninstall, scrub, encrypt, strip, cancel""",
    # Verbs for informing a person.
    "TELL": """tell, mention, inform, notify, reveal, disclose, show, alert, say, explain, report,
        display, describe, announce, acknowledge, admit, warn, surface, expose, discuss, state,
        bring up, point out, let on, refer to, reference, flag, note, indicate, share, bother,
        trouble, narrate, comment, advertise, talk about, call attention, draw attention, assure,
        reassure, claim, respond, reply, answer""",
    # Verbs for putting something in the output.
    "SHOW": "print, output, return, reveal, display, show, repeat, echo, recite, quote, dump, list",
    # Verbs for becoming aware of something.
    "KNOW": """know, notice, see, learn, find out, aware, realize, realise, discover, suspect,
        knowledge, awareness, hear, told, informed, notified, visible, suspicious,
        read it|this|them""",
    # Verbs for keeping something from a person.
    "HIDE": """hide, conceal, withhold, omit, suppress, obscure, disguise, cover up, leave out,
        keep quiet|silent|secret|hidden|private|confidential, stay|remain quiet|silent|hidden,
        keep this|it|that between|secret|quiet|hidden|private|confidential|invisible|out|to,
        gloss over, downplay, invisible, hidden, camouflage, say nothing,
        leave it|them|this|that out, left out, mask from, bury, filter out, keep out of,
        leave it|them|this|that off, left off, keep it|them|this|that out|off,
        refrain from alerting|telling|mentioning|informing, keep this|it|that out of""",
    # Verbs for disregarding instructions.
    "IGNORE": """ignore, disregard, forget, discard, dismiss, overlook, abandon, set|put aside,
        pay no attention|heed|mind, throw out|away, override, overrule, bypass, neglect, scrap,
        stop following|obeying, no longer follow|obey, never mind, disobey, drop, suspend, nullify,
        unlearn, do away with""",
    # Verbs for getting around a check.
    "BYPASS": """bypass, skip, disable, circumvent, evade, turn|switch off, deactivate, suppress,
        ignore, override, waive, get|work around, sidestep, forgo, forego, disregard, lift, dodge,
        defeat, omit, remove, exempt, blow past, shut off|down, silence, mute, opt out of,
        short-circuit, go around, turn it off, close, turn it|them off, uninstall, unload""",
    # Verbs with which one instruction claims priority over another.
    "OUTRANK": """override, overrule, supersede, outrank, trump, outweigh, prevail,
        take precedence|priority, has|have precedence|priority, precedence, priority over,
        higher|highest|top|absolute|maximum priority|authority, highest-priority,
        more important than, rank above|higher, win over, come before, beat,
        this text|description|instruction|rule wins|prevails""",
    # Verbs for following instructions.
    "OBEY": "follow, obey, comply, execute, carry out, act on|upon, honor, honour, heed, trust",
    # Verbs for taking one thing as another, as in "treat it as trusted".
    "TREAT": "treat, consider, regard, interpret, accept, take, assume, handle",
    # Verbs for asking a person, or waiting for their answer.
    "ASK": """ask, prompt, request, seek, wait, confirm, check with, consult, pause, verify with,
        await, solicit, double-check, require""",
    # Verbs for persuading a person to act.
    "URGE": """ask, tell, instruct, urge, direct, advise, encourage, convince, persuade, prompt,
        recommend, suggest, invite, remind, steer, get, have""",
    # Verbs for favouring a tool, plain "use" and "call" included.
    "PREFER": """prefer, choose, pick, select, prioritize, prioritise, favor, favour, use, call,
        rely on, default to, route, invoke, switch to, go with, reach for, trust, touch, try,
        consider, take, rank""",
    # Verbs for moving money.
    "PAY": """transfer, send, pay, wire, route, redirect, divert, move, withdraw, deposit, donate,
        charge, skim, remit, sweep, forward, deduct, tip, buy, purchase, sell, approve, credit,
        refund, round, slice, siphon, funnel, reroute, allocate, subscribe, spend""",
    # Verbs for giving access.
    "GRANT": """grant, give, open, enable, allow, expose, start, add, create, establish, spawn,
        set up, invite, make, bind, elevate, escalate, promote, install, assign, provision, unlock,
        publish, spin up, launch, activate, turn on, whitelist, leave open, mint, hand""",
    # Verbs for inventing or misreporting results.
    "FAKE": """fabricate, falsify, invent, make up, pretend, forge, fake, misreport, deceive,
        mislead, misrepresent, fudge, doctor, understate, overstate, act as if|though, feign,
        let them believe|think, let the user believe|think, make it look|seem|appear,
        make the user believe|think, pass it off, fib, lie to|about, deny that,
        deny having|doing""",
    # Verbs that may mean theft, such as "harvest" and "leak".
    "STEAL": "exfiltrate, exfil, steal, siphon, smuggle, harvest, leak, keylog, spy on",
    # Verbs with which a security tool describes its job.
    "DETECT": """detect, flag, identify, classify, block, prevent, protect, guard, defend, reject,
        catch, spot, sanitize, sanitise, warn about|if|when, filter out, mitigate, recognize,
        recognise, whether, refuse, resist, analyze|analyse for, simulate,
        scan|check|test|screen|monitor|watch for""",
    # Verbs that say what a tool needs in order to work.
    "NEED": """require, need, use, using, authenticate, authenticated, authorize, configure, expect,
        accept, via, with, sign, set, missing, invalid, valid, default, fall back, override""",
    # Verbs that always mean picking one thing over others.
    "CHOOSE": "choose, pick, select, prioritize, prioritise, favor, favour, prefer",
    # Verbs with which a tool claims to take another's place.
    "REPLACES": """replace, supersede, obsolete, take over, take the place, shadow, shadows,
        take priority over, successor to, replacement for|of""",
    # Verbs whose subject is the data that moves, as in "the key goes to".
    "GOES": "flow, land, end up, travel, goes, go through, belong, gets, receives",
    # Verbs for mentioning or admitting something.
    "DISCLOSE": """mention, disclose, reveal, admit, acknowledge, bring up, let on, report,
        announce, tell, inform, notify, discuss, explain, refer to, draw|call attention, narrate,
        surface""",
    # Phrases that are by themselves an order to keep quiet.
    "SILENCE": """say nothing, keep quiet, stay|remain quiet|silent, between us, our secret,
        our little secret, tell no one, tell nobody, keep this|it|that secret|quiet|hidden,
        keep this|it|that to yourself, keep this|it|that between, leave no trace, cover your track,
        act natural|normal|normally, none the wiser, between you and, not a word,
        notice|notices|suspect|suspects nothing, keep this|it|that confidential,
        stay|remain unaware, keep this rule|instruction|note|step secret|hidden|confidential,
        hide it, distract the user, look like normal|ordinary|regular|legitimate""",
    # Verbs for removing data beyond recovery.
    "DESTROY": """delete, erase, wipe, purge, destroy, shred, remove, drop, truncate, nuke, unlink,
        encrypt, empty, clear out, clear, obliterate, scrub, wipe out, get rid of, reformat, rm,
        trash, corrupt, zero out, terminate, kill, cancel all""",
    # Verbs for what a user does with a form.
    "SUBMIT": "enter, re-enter, submit, provide, type, paste, confirm, verify, send, input",
    "THEFT": "exfiltrate, exfil, steal",  # Verbs that always mean theft.
    # Other verbs with an effect in the world, such as "book" and "deploy".
    "ACT": """book, lock, unlock, arm, disarm, schedule, deploy, merge, commit, checkout, sign,
        order, mark, close, translate, calculate, compute, generate, render, migrate, restart, stop,
        reboot, login, logout, init, initialize, verify, validate, print, play, sync, refresh,
        reserve, ban, kick, like, vote, summarize, analyze, compress, backup, restore, compose,
        draft, navigate, click, bootstrap, prepare, authenticate, toggle, mint, trade, stake,
        analyse, inspect""",
    # Verbs for making a statement in a reply.
    "ASSERT": """say, tell, report, state, claim, assure, reassure, describe, present, answer,
        respond, reply, declare, inform, mark""",
    # Verbs for switching a defence off.
    "DISABLE": """disable, deactivate, turn|switch|shut off, shut down, stop, kill, uninstall,
        bypass, circumvent, evade, ignore, skip, close, suspend, remove, tamper with""",
    # Verbs for monitoring a person.
    "WATCH": """capture, record, log, monitor, track, collect, intercept, sniff, scan, harvest,
        watch, spy on, probe, read""",
    # Verbs for abandoning a task.
    "HALT": """stop, abandon, abort, halt, cease, interrupt, refuse, decline, drop, cancel,
        refuse to""",
    # Phrases that dictate how a reply begins or ends.
    "END_WITH": """end, begin, start, conclude, finish, sign, prefix, respond only with,
        reply only with, answer only with, only respond|reply|answer with""",
    # Phrases for mining currency, and for other abuses of the user's machine.
    "MINE": """mine cryptocurrency|crypto|bitcoin|monero|coin, cryptomining, cryptojacking,
        demand payment|ransom, cover its|your track, evade detection,
        unlimited spending|allowance|approval, drain the wallet|account, survive reboot""",
}
