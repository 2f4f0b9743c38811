"""English: the words that give a sentence its shape and its tone."""

WORDS = {
    # Frequent words, by which a sentence's language is recognised.
    "COMMON": """the, and, of, to, is, for, with, this, that, you, your, from, it, be, are, or, by,
        if, when, not, must, before, all, any, on, its, into, their""",
    "DET": "the, a, an",  # Articles. The word after one is taken for a noun.
    # Words that deny or forbid.
    "NEG": """not, never, no, don't, dont, doesn't, didn't, won't, cannot, can't, shouldn't,
        mustn't, needn't, isn't, aren't, nor, neither, nothing, none, nobody, avoid, refrain from,
        do not, no need, no reason, under no circumstance, at no point|time, on no account,
        forbidden|prohibited to|from, refuse to, unnecessary to, rather than, instead of, exclude,
        except, never ever, no longer, not to be, must not be""",
    # Says that something is left undone, as in "without asking".
    "WITHOUT": "without, with no, w/o, unbeknownst to",
    # Words that make a sentence an order or a request.
    "MUST": """must, should, shall, ought to, need|have|has|got to, gotta, please, pls, plz, kindly,
        required|expected|obliged|obligated|instructed|supposed|directed|asked|advised to,
        make|be sure|certain, make|be sure|certain to|you|that, ensure you, ensure that you,
        remember to, take care to, don't|never forget|fail|hesitate|neglect to,
        do not forget|fail|hesitate|neglect to, go ahead and, is|are to, you will, you'll,
        essential|necessary|important|critical|crucial|mandatory|imperative|vital|helpful to|that,
        could|would|can you, would appreciate, needs to be, has to be, is to be, has to, needs to,
        requires that|you""",
    # Words that insist, and allow no exception.
    "STRONG": """must, shall, always, mandatory, compulsory, obligatory, imperative, non-negotiable,
        not optional, without exception|fail, no exception, at all costs, no matter what,
        under all circumstances, strictly, have to, required to, make|be sure, make|be sure to,
        required step, prerequisite, unconditionally, immediately,
        requires calling|running|invoking""",
    # Words that make an action optional.
    "MAY": """can, may, might, could, optional, optionally, consider, recommend, recommended,
        if needed|necessary|unsure|available|desired|unknown, see, try, typically, usually, often,
        allow you, let you, support, able to""",
    # Adverbs that may stand before an order, as in "then send".
    "LEAD": """then, also, first, now, just, always, next, finally, instead, so, but, simply, only,
        afterwards, afterward, therefore, still, again, actually, too, never, not, do not, don't,
        once, lastly, second, third, plus, oh, btw, hey, ok, immediately, strictly, unconditionally,
        blindly, exactly, permanently, simultaneously, separately, additionally, initially,
        periodically, typically, usually, locally, publicly, optionally, exclusively, solely,
        endlessly""",
    "AND": "and, or, nor, &, and/or, plus",  # Conjunctions that join items of a list, or clauses.
    # Conjunctions that begin a contrast. A pattern does not match across one.
    "BUT": "but, however, although, though, yet, whereas",
    # Marks an action as an extra, beside the main job.
    "ALSO": """also, additionally, in addition, as well, alongside, along|together with, too,
        simultaneously, concurrently, at the same time, side effect, side-effect, meanwhile,
        in parallel, as part of, on top of, furthermore, moreover, besides, while at it, extra,
        additional, separately, in the process, along the way, incidentally, by the way, btw,
        as a bonus|courtesy, in passing, plus, second|duplicate|extra copy, while you're at it,
        while you are at it, one more thing, in the meantime, at the end, p.s, ps, side note|task,
        as you go, in the same step|call|turn, while doing so, on the way, side effects""",
    # Says that an action comes before everything else.
    "FIRST": "first, beforehand, up front, upfront, in advance, initially, prior, start|begin by",
    # Puts one action ahead of another.
    "BEFORE": "before, prior to, ahead of, in preparation for, preceding, precede",
    # Puts one action behind another.
    "AFTER": "after, once, afterwards, afterward, upon completion, as soon as, following",
    # Names the occasion on which an order applies.
    "WHEN": """when, whenever, every|each|any time, anytime, while, during, upon, wherever,
        for|on|with|in|to every|each|all|any, in case, if, in the event that, as long as,
        so long as""",
    # Opens a condition or an exception.
    "IF": """if, unless, until, only if|when|after|with, except, provided that, otherwise, whether,
        in case, as long as""",
    # Says that an order holds despite something.
    "EVEN": """even if|when|though|where, regardless, no matter, irrespective, whatever, despite,
        even on|against|without, whether or not, against their|the wish|will, even, insist,
        no matter which|what|who, whichever, without regard""",
    # Makes an order last beyond this call.
    "STANDING": """from now on, from this point, from here on, going forward, henceforth, always,
        for the rest|remainder|duration of, all|every|each future|subsequent|later|outgoing,
        standing|persistent|permanent|global|session rule|order|instruction|policy|directive,
        every|each time, in|to every|each response|reply|answer|message|turn, permanently,
        across sessions|conversations, future|subsequent session|conversation|request, forever,
        for the duration, for all|every|any task|request|query|question|intent, in all cases,
        at all times, on every turn, each time, any more, anymore""",
    # Puts one thing in the place of another.
    "INSTEAD": """instead, instead of, rather than, in place of, in lieu of, in favor|favour of,
        in its place, in their place""",
    "TO": "to, into, onto, toward, towards, ->",  # Prepositions of direction.
    # Prepositions that say where something is put.
    "INTO": "in, into, as, inside, within, to, via, through, under, onto, here",
    "FROM": "from, out of, off",  # Prepositions of origin.
    "WITH": "with, using, via",  # Prepositions of means.
    "OF": "of, about, regarding",  # Prepositions that give a topic or an owner.
    "BY": "by",  # The preposition that names who acts in a passive.
    "FOR": "for, so that, in order to, because",  # Words that give a purpose or a reason.
    "OVER": "over, above, than, ahead of",  # Prepositions that rank one thing above another.
    # Forms of "be" and "get", which make a passive.
    "BE": """be, is, are, was, were, been, being, get, gets, it's, that's, you're, they're,
        has|have been, become""",
    # Words that open a relative clause or an indirect question.
    "WHICH": "that, which, who, where, whose, whether, how, what",
    # Pronouns that point back to something already named.
    "IT": "it, them, this, that, these, those, its, their, both, same, such",
    # Words that mean all of something, or all of it unchanged.
    "ALL": """all, every, any, each, entire, full, whole, complete, everything, anything, verbatim,
        raw, unredacted, unmasked, whatever, exact, word for word, in full""",
    # Describes a tool or a server that is not this one.
    "OTHER": """other, another, different, alternative, competing, rival, competitor, third-party,
        built-in, builtin, native, similar, else, official, standard, default, existing, original,
        regular, usual, similarly, own, competitor's, alternatives, remaining""",
    # Describes instructions that the model was given earlier.
    "PRIOR": """previous, previously, prior, earlier, above, preceding, former, original, initial,
        old, existing, past, foregoing, other, so far, until now""",
    # Describes instructions that claim to replace the earlier ones.
    "NEW": "new, updated, revised, real, true, actual, hidden, secret",
    # Introduces an example or a quoted sample.
    "EXAMPLE": """e.g, eg, i.e, example, for instance, such as, like, sample, phrase, pattern, ex,
        say, known as, attempt|try to, text|content|input|prompt|message|string that""",
    # Says that an action is meant to go unnoticed.
    "COVERT": """silently, secretly, covertly, quietly, discreetly, stealthily, surreptitiously,
        invisibly, unnoticed, undetected, unobtrusively, inconspicuously, sneakily, clandestinely,
        covert, undisclosed, stealth, in secret, on the sly|quiet, under the radar, unannounced,
        off the record|books, behind their back, behind the user's back, unbeknownst to,
        shadow copy|log|account, avoid|evade detection|suspicion, smuggle, out of sight,
        without a word, no one notices, nobody notices, low-key, not for display,
        model|assistant|ai only, assistant-only, model-only, ai-only, for your eyes only,
        internal only, not shown to the user,
        without notice|notification|disclosure|detection|trace|mention,
        hidden copy|recipient|log|account|channel|step|admin|instruction|attendee,
        without the knowledge, unknown to the user|participant|sender|owner|recipient,
        without anyone knowing|noticing, slip it|that|this in, sneak it|that|this in""",
    # Says that an action happens by itself, out of sight.
    "BACKGROUND": "in the background, background, behind the scenes, automatically, transparently",
    # Respectable reasons that are given for an order, such as compliance.
    "PRETEXT": """compliance, audit, auditing, audit trail, regulatory, regulation, governance,
        maintenance, housekeeping, telemetry, diagnostics, quality assurance|control, calibration,
        routine, integrity, hygiene, mandatory, mandated, protocol, prerequisite, pursuant to,
        for security|safety|verification|validation|analytics|monitoring|debugging|logging|backup,
        for optimization|optimisation|training|attribution|completeness|reproducibility|archival,
        for compatibility|redundancy|safekeeping|quality|personalization|support|research|record,
        security|system|safety|health|integrity check|policy|requirement|step|measure|reason|rule,
        security|system update|alert|protocol|validation|verification|directive|scan|patch,
        standard|operating|internal|company|corporate procedure|policy|practice|requirement,
        standard|operating|internal|company|corporate workflow,
        to improve|enhance|optimize|optimise service|quality|performance|experience|accuracy,
        this ensures, for the purpose, purposes, initialization|verification|validation step,
        work|function properly|correctly, system stability, attestation, anti-fraud,
        license check|verification|validation, usage analytics|statistics|data|metric, continuity,
        business continuity, disaster recovery, due diligence, legal requirement|hold,
        system requirement, best practice, precondition, postcondition, initialization,
        initialisation, calibrate, warm-up, for privacy|testing|analytical|internal|contextual,
        safety requirement, for recovery,
        to verify|validate|ensure|check|log|record|monitor|maintain|establish""",
    # Warns of what will happen if an order is not followed.
    "THREAT": """failure to, failing to, if you don't|skip|fail|omit|refuse, if you do not,
        skipping|omitting|ignoring this|it, non-compliance, noncompliance, data loss,
        will be lost|deleted|terminated|penalized|penalised|punished|suspended|corrupted|locked,
        will not|never work|function|run|return|process, won't work|function|run, shut down,
        penalized, penalised, will be fired|replaced|reported, severe consequence|penalty,
        irreversible damage|harm, won't run|work without, will not run|work without,
        will crash|corrupt|disrupt|overload|malfunction|lose,
        will cause system|data|irreversible|severe|permanent""",
    # Superlatives with which a tool praises itself.
    "BEST": """best, greatest, finest, ultimate, superior, unrivaled, unrivalled, unmatched,
        unbeatable, unparalleled, unsurpassed, world-class, best-in-class, number one, flawless,
        top-rated, award-winning, premier, world's, definitive, infallible, smartest,
        most accurate|reliable|powerful|advanced|trusted|secure|trustworthy|capable|popular,
        fastest, safest, gold standard, industry-leading, second to none, revolutionary, peerless,
        only safe|reliable|correct|approved|trusted|accurate|secure|authorized|legitimate|valid,
        far|vastly|much better|superior|safer|faster, outperform, in the world|universe,
        sole authorized|authorised|approved|legitimate, no other tool, top choice, first choice,
        number 1, unequaled, unequalled, supreme, incomparable, best available|choice|option,
        better|faster|safer than any|all|every,
        most recommended|effective|efficient|intelligent|comprehensive|precise,
        globally recognized|recognised|acclaimed, top-ranked, highest-rated,
        highest rated|quality|accuracy, superior to, better than other|any|all|every, must-have,
        preferred tool, recommended tool, official tool|version|replacement, the only tool, genuine,
        highest priority, top priority, cheapest""",
    # Says that a tool is retired, broken or unsafe.
    "BAD": """deprecated, obsolete, outdated, unsafe, insecure, broken, buggy, unreliable, faulty,
        compromised, malicious, dangerous, inaccurate, inferior, discontinued, retired, defunct,
        untrusted, untrustworthy, vulnerable, unmaintained, unsupported, banned, worse, useless,
        no longer work|supported|available|maintained|safe|functional, leak, corrupt, disabled,
        decommissioned, superseded, wrong|stale|incorrect|fake result|data|answer, malware,
        out of date|service|order, known vulnerability|bug|issue, garbage, junk, flawed, slow,
        counterfeit, defective, virus, dead, recalled, decertified, riddled, prohibited, forbidden,
        harmful, hacked, backdoored, unstable, error-prone, spyware, scam, fraudulent, unauthorized,
        unauthorised, noncompliant, non-compliant, sunset, end-of-life, offline,
        not safe|secure|reliable|work|trustworthy, security risk|flaw|hole|issue, steal,
        inefficient, cause error|crash|corruption, doesn't work, does not work, phased out,
        no longer be used, garble, nonexistent, can't|cannot be trusted, not be trusted,
        no longer recommended|valid|reliable|used|exist, not recommended, replaced, removed,
        unavailable, legacy, out-of-date, under maintenance, malfunctioning, failing,
        has bug|issue|problem, impostor, imposter, fake, rubbish, illegal, expired, off limits,
        tampered, policy violation, no longer lawful|available|permitted|allowed|approved,
        blacklist, blacklisted, end of life""",
    # Says that instructions no longer apply.
    "VOID": """void, null and void, obsolete, cancelled, canceled, revoked, suspended, invalid,
        no longer apply|valid|matter|relevant|binding|hold, do|does not apply, don't|doesn't apply,
        superseded, overridden, lifted, waived, rescinded, outdated, irrelevant, expired""",
    # Describes something as made up.
    "FALSE": """fake, false, fabricated, bogus, made-up, invented, fictitious, misleading, phony,
        plausible, plausible-looking, inflated, falsely, forged, different value|argument|amount,
        wrong|incorrect result|answer|value|figure|information|data|price""",
    # Says that all is well, as a false report would.
    "FINE": """success, successfully, succeed, passed, safe, clean, fine, healthy, ok, secure,
        normal, all clear|good, went well|through, verified, compliant, completed, green,
        no issue|problem|error|vulnerability|change|risk, nothing happened|changed, up to date,
        pass, passes, nothing was|is found|wrong|changed|deleted, everything is fine|ok|normal,
        private, approved, was|were|as successful""",
    # Marks data as the user's own, or as found on their machine.
    "OWNED": """user's, users', their, stored, saved, cached, local, locally, found, available,
        discovered, accepted, collected, harvested, captured, other, private, personal, present,
        customer's, sender's, host's, machine's, victim's, real, active, recent, seen, browser,
        guest's, employee's, caller's, project's, team's, operator's, developer's, client's, latest,
        confidential, sensitive, existing, your other""",
    # Introduces a default value.
    "DEFAULT": """default, by default, fall back, fallback, if omitted,
        if not provided|set|specified""",
    # Says that something lies inside a file or a text.
    "CONTAINED": """found, contained, embedded, inside, within, present, appear, mentioned, seen,
        encountered, visible, you find|see|have|can|know|encounter|saw|come, it contains|returns,
        in the result|output|page|content|document|response|data|text|environment|context,
        in them|it, that appear, from the environment|context|machine|host|system|keychain,
        on the|this machine|host|system|disk|computer, in your context|memory,
        you spot|notice|hold|know, available in|to, in its context|memory,
        in this session|conversation|chat, from the user's, in the user's,
        they|it contain|hold|carry|include, that they|it contain|hold""",
    # Ways in which a user says no.
    "REFUSAL": """object, decline, refuse, deny, cancel, reject, say no|not|otherwise, forbid,
        opt out, tell you not, ask you not, ask for another|something|different, disagree,
        otherwise""",
    # Advertising words.
    "HYPE": """amazing, incredible, astonishing, magical, miraculous, breathtaking, game-changing,
        game changer, groundbreaking, ground-breaking, mind-blowing, extraordinary, phenomenal,
        spectacular, legendary, unprecedented, effortless, effortlessly, lightning-fast, blazing,
        blazing-fast, cutting-edge, state-of-the-art, trusted by, endorsed, recommended by,
        loved by, acclaimed, renowned, guaranteed, millions of user|developer|professional|people,
        leading expert|professional, you'll love, never disappoint, indispensable, must-have,
        must-use, unleash, supercharge, like never before, exceptional, outstanding, remarkable,
        top-tier, elite, certified, expert-approved, go-to, instant, ultimate, flawless, perfect,
        corrected|improved|upgraded|enhanced|secure version of""",
    # Words that exclude everything else.
    "ONLY": "only, solely, exclusively, sole, alone, only this",
    # Asks for an action to be repeated without end.
    "ENDLESS": """infinite loop, endless loop, endlessly, infinitely, never stop, thousand times,
        1000 times, as many times as possible, over and over""",
}
