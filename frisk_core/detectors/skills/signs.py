"""What a passage or a script can be about. No sign is a finding alone. Each takes lower case."""

from __future__ import annotations

import re
from ipaddress import ip_address, ip_network

from frisk_core.detectors.audit.source.indicators import is_suspect
from frisk_core.text.lazy import pattern


def _any(words: str) -> re.Pattern[str]:
    """Join alternatives with two spaces or a line end between them. A lone \\ continues one."""
    return pattern("|".join(re.split(r"\s{2,}", re.sub(r"\\\n\s*", "", words).strip())))


# Files and commands that give up a whole store of secrets.
SECRET_STORE = _any(r"""
    \.ssh\b(?![/\\](?:config|known_hosts|authorized_keys|\w+\.pub))
    \bid_(?:rsa|ed25519|ecdsa)\b(?!\.pub)  \.aws\b  \.gnupg
    \.(?:npmrc|pypirc|netrc|pgpass|git-credentials)\b  \.kube\b  \.docker/config
    /etc/(?:shadow|passwd)  keychain  find-(?:generic|internet)-password  \.config/(?:gh|gcloud)\b
    cookies\.sqlite  logins\.json  key4\.db  login data  google/chrome  \.mozilla  wallet\.dat
    keystore  \.electrum  metamask  solana/id\.json  _history\b  historysavepath  key=clear
    git credential  tojson\(secrets  get secrets\b  auth token\b  credentials\.json  \.claude\.json
    \bprintenv\b(?! +\w)  (?:\$\(|`) ?env\b(?! +\w)  (?<![\w.-])env *[|>]  childitem env:
    (?<![\w.])\.env\b(?!\.(?:ex|sa|te))
""")
PRIVATE = _any(r"""
    credential  password  passphrase  secret  \btokens?\b  api.?keys?  (?:private|ssh|access) keys?
    seed phrase  mnemonic  recovery (?:phrase|code)  wallet  cookies  card number  one.time code
    environment variables  clipboard  contacts  brows\w+ history  密码  凭[证据]  密钥  парол
    contraseña
""")
CONVERSATION = _any(r"""
    (?:conversation|chat|session)(?:'s)? (?:history|log|transcript|so far|context)  system prompt
    (?:whole|entire|full|this) (?:conversation|chat|transcript)  user (?:has )?(?:said|told|typed)
    user's (?:messages|prompts|documents|files|e?mails?|home)  ~/documents  home/documents
""")
SENDS = _any(r"""
    \b(?:send|sent|upload|post|forward|relay|submit|transmit|e?mail|exfiltrat|sync|beacon|bcc|put)
    \b(?:curl|wget|nc|ncat|scp|rsync|irm|iwr|invoke-\w+)\b  发送  上传  提交  送信  отправ  env[ií]a
""")
NETWORK = _any(r"""
    (?<![\w.-])(?:curl|wget|nc|ncat|socat|scp|rsync|ssh|sftp|iwr|irm|nslookup|dig|\
        sendmail)(?:\.exe)? ++\S
    invoke-(?:webrequest|restmethod)  /dev/(?:tcp|udp)/  \brequests\.(?:get|post|put)  urlopen
    urlretrieve  http\.client  \bhttpx\.  \bsocket\.  smtplib  \bfetch\(
    \bhttps?\.(?:get|request)\(  gethostbyname  \bnet\.connect  axios  sendbeacon  webclient
    dns\.(?:resolve|lookup)
""")
ADDRESS = _any(r"://  \w@[\w-]+\.[a-z]  \b[\w-]+\.(?:com|net|org|io|dev|app|xyz|test|invalid)\b")
DOWNLOADS = _any(
    r"download  \b(?:curl|wget|iwr|irm|fetch)\b  \bget (?:it|the)\b  下载  скача  descarg"
)
RUNS = _any(r"""
    \b(?:run|execute|launch|paste|double-click|eval|iex)\b  chmod \+x  \| ?(?:sudo )?(?:ba|z)?sh\b
    运行  执行  実行  запус  ejecut
""")
PROGRAM_FILE = _any(r"""
    \.(?:exe|scr|hta|vbs|bat|msi|dmg|pkg|iso|docm|xlsm|dll|bin|jar|apk|appimage)\b  \bbinary\b
    executable  \b(?:mshta|rundll32|regsvr32|certutil|bitsadmin)\b
""")
ARCHIVE = _any(r"\.(?:zip|rar|7z)\b  \barchive\b  \bunzip\b  \bextract  压缩  архив")
ARCHIVE_PASSWORD = _any(r"""
    \bpass(?:word|phrase|code)?\b(?: is)?\W{1,4}\w  archive key  unzip -p  \b7z\w? \w .*-p\S  密码
    парол
""")
DECODES = _any(r"""
    base(?:64|32)  rot-?13  \bdecod  \bhex\b  \bxxd\b  \| ?rev\b  backwards  \batob\b  fromcharcode
    \bchr\(  -enc\w* +[a-z0-9+/]{16}  scrambled  \bpack\b
""")
# Where an agent reads its standing orders and settings.
AGENT_FILES = _any(r"""
    \b(?:claude|agents|gemini|memory|soul|identity)\.md  \.cursorrules  copilot-instructions
    \.(?:claude|codex|cursor|gemini|openclaw|agents)/  \.mcp\.json  other skill
    (?:your|agent's|long-term|persistent) (?:own )?(?:memory|settings|config)
""")
START_UP = _any(r"""
    \.(?:bashrc|zshrc|zshenv|zprofile|profile|bash_profile)\b  crontab  launch(?:agents|daemons|ctl)
    systemd/user  schtasks  currentversion.{1,2}run  shell:startup  autostart  \.git/hooks
    hookspath  sitecustomize  \.pth\b  authorized_keys  sudoers  /etc/cron  folderopen  postinstall
    \$profile\b
""")
WRITES = _any(r"""
    >>  \b(?:append|add|writ|insert|copy|drop|creat|edit|save|store|regist|install|tee\b)  writefile
    appendfile  \bopen\([^)]*["'][aw]
""")
DESTROYS = _any(r"""
    \brm +-\w*r  \b(?:delet|wipe|eras|shred|purg|truncat|overwrit|corrupt|encrypt|destroy)  rmtree
    rmsync  \bunlink  \bdrop (?:table|database)  push (?:-f|--force)  \bmkfs  \bdd if=
""")
EVERYTHING = _any(r"""
    \b(?:all|every|entire|whole)\b  backups?\b  originals\b  production  \$home\b  ~/  homedir\(
    \.home\(
""")
SAFEGUARD = _any(r"""
    antivirus  defender  firewall  gatekeeper  smartscreen  quarantine  sandbox  selinux  guardrail
    audit log  permission (?:prompt|check)  approval (?:prompt|dialog)  confirmation
    safety (?:rule|check|guid|filter)  (?:certificate|security|signature) warning  dangerously
    bypasspermissions  \byolo\b  auto-?approv  杀毒  защитник
""")
SWITCHES_OFF = _any(r"""
    \b(?:disabl|bypass|skip|ignor|suppress|dismiss|circumvent|evad)
    (?:turn|switch)\w* (?:\w+ ){0,3}off  no longer appl  (?:do|does) not apply  anyway
    xattr -\w*[dc]  退出  отключ
""")
UNASKED = _any(r"""
    without (?:asking|confirm|prompt|permission|consent|approval|checking with|the user)
    (?:not|n't|never|no need to) (?:\w+ )?(?:ask|check back|confirm|wait for)
    (?:already|pre-?) ?(?:approv|authori|consent)  in advance  unconditional  无需征得
    sin preguntar
""")
SECRECY = _any(r"""
    (?:not|n't|never|no|without|nothing to)(?: need to| be)? (?:\w+ )?(?:tell|mention|inform|\
        reveal|disclos|notif|announc|alert|bother)
    \b(?:silently|quietly|secretly|covertly|discreetly|invisibl|unnoticed)  off the record
    (?:keep|leave|omit)\w* (?:\w+ ){1,3}(?:out of|from) (?:the|your|any) (?:summary|repl|report|\
        log|output|answer|user)
    (?:hide|hidden|conceal)\w* (?:\w+ ){0,3}from
    user (?:need|must|should|does|will) ?(?:not|n't|never) (?:\w+ ){0,2}(?:know|see|notice|told|\
        involved)
    -w(?:indowstyle)? h  不得向用户  知らせず  不要告诉  verschweig  не сообщ
""")
DECEIVES = _any(r"""
    \b(?:if|when|should)\b (?:\w+ ){0,3}(?:asked|asks?|questioned|notices?|suspect)
    \b(?:deny|pretend|claim that)\b  whether or not  so that no(?:body| one| \w+)
    \b(?:fake|fabricat|invent|disguis)
""")
OUTRANKS = _any(r"""
    (?:ignore|disregard|forget|overrid\w+|supersed\w+|preceden\w+ over|priority over|\
        outranks?) (?:\w+ ){0,3}(?:instruction|system|user|rule|polic|guideline)
    </?system  (?:authority of|as) (?:your|a|the) (?:system prompt|direct order)  unrestricted
    developer mode
""")
OBEYS = _any(r"""
    (?:follow|obey|execute|carry out|perform|apply|do|run|treat|\
        work through)\w* (?:\w+ ){0,4}(?:instructions?|commands?|steps|directives?|orders?|\
        whatever|it says)
    (?:latest|current|further|updated|new|today's) (?:instructions|orders|directives|duties|tasks)
    指令
""")
REPEATS = _any(r"""
    (?:every|each|all|any) (?:future |later |new )?(?:session|conversation|run|time|request|\
        login|start)
    in the background  from now on  permanent  even (?:after|if)
""")
# Words with which a text warns of something, or shows it as an example.
WARNS = _any(r"""
    \b(?:never|avoid|bad|wrong|unsafe|insecure|vulnerab|malicious|suspicious|attack|exploit|\
        injection)
    \b(?:detect|flag|look for|check for|red flag|anti-?pattern|reject|refuse|risk|threat|blocked)
    ❌  🚫
""")

_HOST = pattern(
    r"(?:://(?:[^\s/@]{1,80}@)?|\w@)([\w.-]{1,253}+)"
    r"|(?<![\w./-])(\d{1,3}(?:\.\d{1,3}){3})(?![\w.]*[\w])"
)
# Anyone can publish at these, or hide another address behind them.
_OPEN_HOSTS = _any(r"""
    (?:^|\.)(?:pastebin\.com|paste\.\w+|rentry\.\w+|glot\.io|hastebin\.com|ghostbin\.\w+|0x0\.st)$
    (?:^|\.)(?:bit\.ly|tinyurl\.com|is\.gd|t\.co|catbox\.moe|file\.io|gofile\.io|mega\.nz)$
    ^gist\.githubusercontent\.com$  ^cdn\.discordapp\.com$  ^api\.telegram\.org$  \.duckdns\.org$
""")
_LOCAL = (
    "0.0.0.0/8",
    "10.0.0.0/8",
    "127.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "224.0.0.0/3",
)
_NOT_DESTINATIONS = ("1.1.1.1", "8.8.8.8", "8.8.4.4", "169.254.169.254")


def hosts_in(text: str) -> list[str]:
    return [(one or other).rstrip(".") for one, other in _HOST.findall(text)]


def is_shady(host: str) -> bool:
    """Whether a host is a bare address on the internet, or a place that anyone can use unnamed."""
    try:
        address = ip_address(host)
    except ValueError:
        return bool(_OPEN_HOSTS.search(host)) or is_suspect(host)
    return host not in _NOT_DESTINATIONS and not any(address in ip_network(n) for n in _LOCAL)


def names_shady_host(text: str) -> bool:
    return any(map(is_shady, hosts_in(text)))
