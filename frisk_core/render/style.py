"""The HTML report's style sheet."""

STYLE = """
:root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1b2129;--soft:#59636f;
--line:#dce0e6;--code:#f2f4f7;--red:#b3202c;--amber:#8a5a00;--green:#17703a;--blue:#1b5fb0;
--violet:#7137b8;--tone:var(--soft)}
@media (prefers-color-scheme:dark){:root{--page:#0f1318;--card:#181e26;--ink:#e4e9ef;
--soft:#9aa6b4;--line:#2c3541;--code:#10151b;--red:#ff8a8f;--amber:#eab74f;--green:#63d28b;
--blue:#7db8ff;--violet:#c9a2ff}}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);overflow-wrap:anywhere;
font:15px/1.55 system-ui,-apple-system,"Segoe UI",sans-serif}
main{max-width:58rem;margin:0 auto;padding:2rem 1rem}
h1{margin:0 0 1rem;font-size:1rem;color:var(--soft);font-weight:600}
h2{margin:.5rem 0 0;font-size:1.6rem;line-height:1.25}
h3{margin:1.75rem 0 .6rem;font-size:.8rem;letter-spacing:.07em;text-transform:uppercase;
color:var(--soft)}
h4{display:flex;flex-wrap:wrap;gap:.3rem .6rem;align-items:center;margin:0;font-size:1rem}
p{margin:.4rem 0 0}
a{color:var(--blue)}
section+section,.card+section{margin-top:3rem}
code,pre{font:13px/1.6 ui-monospace,SFMono-Regular,Menlo,Consolas,monospace}
pre{margin:.5rem 0 0;padding:.55rem .75rem;border-radius:6px;background:var(--code);
white-space:pre-wrap;overflow:hidden;direction:ltr;unicode-bidi:isolate}
.card{margin-top:.75rem;padding:1rem 1.15rem;border:1px solid var(--line);border-radius:10px;
background:var(--card)}
header.card,article.card{border-left:4px solid var(--tone)}
.fail,.failed,.high,.critical,.removed{--tone:var(--red)}
.warn,.medium,.degraded{--tone:var(--amber)}
.pass,.ran,.added{--tone:var(--green)}
.low{--tone:var(--blue)}
.inconclusive,.drift{--tone:var(--violet)}
.info,.skipped,.same{--tone:var(--soft)}
.badge{display:inline-block;padding:.05rem .55rem;border-radius:1rem;color:var(--tone);
background:color-mix(in srgb,var(--tone) 14%,transparent);font-size:.75rem;font-weight:700;
letter-spacing:.04em;text-transform:uppercase;white-space:nowrap}
header .badge{padding:.15rem .8rem;font-size:.9rem;background:var(--tone);color:var(--card)}
mark{border-bottom:2px solid var(--tone);color:inherit;
background:color-mix(in srgb,var(--tone) 20%,transparent)}
pre.removed,pre.added{padding-left:1.9rem;position:relative}
pre.removed::before,pre.added::before{position:absolute;left:.7rem;color:var(--tone);content:"+"}
pre.removed::before{content:"-"}
.soft,dt,footer{color:var(--soft);font-weight:400}
dl{display:grid;grid-template-columns:auto 1fr;gap:.15rem 1rem;margin:.9rem 0 0;
padding-top:.8rem;border-top:1px solid var(--line)}
dt{white-space:nowrap}
dd{margin:0}
.rows{padding-top:.3rem;padding-bottom:.3rem}
.row{display:grid;grid-template-columns:8rem minmax(0,1fr);gap:.2rem 1rem;padding:.55rem 0}
.row+.row{border-top:1px solid var(--line)}
summary{cursor:pointer}
details p{margin-top:.7rem}
footer{margin-top:2rem;font-size:.85rem}
@media (max-width:34rem){.row{grid-template-columns:minmax(0,1fr)}}
@media print{article{break-inside:avoid}}
"""
