R"css(
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f5f6f8; --rule: #dcdfe4; --text: #1c2128; --muted: #5b636e;
  --accent: #1f63c6; --good: #17723a; --warn: #925700; --bad: #b62324; --outside: #fbe3bd;
  --c0: #a9cbf7; --c1: #a6dfbc; --c2: #f6d58e; --c3: #d5bff5; --c4: #f7b9b2; --c5: #9ddde3;
  --grey: #ced3da;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151a; --panel: #1c2128; --rule: #343b45; --text: #e4e8ee; --muted: #9aa4b1;
    --accent: #79b0ff; --good: #66d08a; --warn: #e8b457; --bad: #ff8a84; --outside: #57401b;
    --c0: #29558f; --c1: #216340; --c2: #72561a; --c3: #5a428c; --c4: #863b36; --c5: #1b6068;
    --grey: #48515d;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1100px; margin: 0 auto; padding: 24px 20px 64px;
  background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif;
}
h1, h2, h4, code, td { overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; }
h3 { margin: 36px 0 4px; font-size: 19px; }
h4 { margin: 16px 0 4px; font-size: 15px; }
p { margin: 6px 0 10px; max-width: 84ch; }
a { color: var(--accent); text-decoration: none; }
a:hover { text-decoration: underline; }
code, .chips, .number, .count { font: 13px/1.55 ui-monospace, Menlo, Consolas, monospace; }
.muted, figcaption, section > p:first-of-type { color: var(--muted); }
.strong { font-weight: 600; }
.scroll { overflow-x: auto; margin: 10px 0; }
[id] { scroll-margin-top: 56px; }
summary { margin: 10px 0; color: var(--accent); cursor: pointer; }

nav {
  position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: 0 18px;
  align-items: baseline; margin-top: 20px; padding: 8px 0;
  background: var(--page); border-bottom: 1px solid var(--rule);
}
nav h2 { margin: 0 auto 0 0; font-size: 20px; }
nav a { font-size: 14px; }

table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 22px 4px 0; text-align: left; border-bottom: 1px solid var(--rule); }
th { color: var(--muted); font-weight: 500; }
.scroll td, th, .checks td:not(:last-child) { white-space: nowrap; }
.checks td { vertical-align: baseline; }
.keyed::before {
  content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 8px;
  border-radius: 2px; background: var(--colour);
}
.badge { margin-right: 8px; padding: 1px 9px; border: 1px solid; border-radius: 12px; font-size: 13px; white-space: nowrap; }
.good { color: var(--good); } .info { color: var(--accent); }
.warn { color: var(--warn); } .bad { color: var(--bad); }

.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 10px; margin: 12px 0; }
.figures div, figure { padding: 10px 14px; border-radius: 8px; background: var(--panel); }
.figures dt, .figures .muted { color: var(--muted); font-size: 13px; font-weight: 400; }
.figures dd { margin: 0; font-size: 22px; font-weight: 600; }

.listing { padding: 8px 0; border-radius: 8px; background: var(--panel); }
.line { display: grid; grid-template-columns: 44px minmax(0, 1fr) 52px; }
.line:target { background: var(--outside); }
.line code { white-space: pre-wrap; min-height: 1.55em; }
.number, .count { padding-right: 12px; color: var(--muted); text-align: right; user-select: none; }
.notes {
  grid-column: 2 / 4; margin: 3px 12px 9px 32px; padding: 6px 12px;
  border-left: 3px solid var(--accent); border-radius: 0 6px 6px 0; background: var(--page);
}
.notes p { display: list-item; margin: 0 0 3px 16px; max-width: none; font-size: 14px; }
.notes p::marker { color: var(--muted); }
.chips, .legend { display: flex; flex-wrap: wrap; gap: 4px 6px; margin: 3px 0 1px; padding: 0; list-style: none; }
.chips li { padding: 0 6px; border-radius: 4px; background: var(--panel); font-size: 12px; overflow-wrap: anywhere; }
.chips .plain { background: none; color: var(--muted); }
.legend { gap: 2px 18px; margin: 8px 0; font-size: 13px; }
.legend svg { width: 18px; height: 12px; margin-right: 6px; vertical-align: -1px; }

.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(320px, 100%), 1fr)); gap: 12px; }
figure { margin: 0; }
figure h4 { margin: 0; }
figure h4 a { float: right; font-size: 13px; font-weight: 400; }
figure svg { display: block; max-width: 100%; height: auto; margin: 10px auto; }
figcaption { font-size: 13px; }

svg text { fill: var(--muted); font-size: 12px; text-anchor: middle; dominant-baseline: central; pointer-events: none; }
svg .ink { fill: var(--text); }
svg .start { text-anchor: start; } svg .end { text-anchor: end; }
.c0 { --colour: var(--c0); } .c1 { --colour: var(--c1); } .c2 { --colour: var(--c2); }
.c3 { --colour: var(--c3); } .c4 { --colour: var(--c4); } .c5 { --colour: var(--c5); }
.grey { --colour: var(--grey); }
.solid { fill: var(--colour); stroke: var(--page); rx: 3px; }
.flight { fill: var(--colour); fill-opacity: .22; stroke: var(--colour); stroke-width: 2; rx: 9px; }
.wait { fill: none; stroke: var(--muted); stroke-dasharray: 2 3; rx: 3px; }
.track { fill: var(--panel); stroke: var(--rule); }
.level { fill: var(--accent); }
.rule { stroke: var(--rule); stroke-width: .5; }
.divider { stroke: var(--page); stroke-dasharray: 5 4; }
.array { fill: var(--page); stroke: var(--text); }
.edge { fill: none; stroke: var(--text); stroke-width: 1.5; }
.outside { fill: var(--outside); }
.tile { fill: var(--muted); fill-opacity: .13; stroke: var(--muted); stroke-width: .6; }
.pe { fill: var(--panel); stroke: var(--muted); rx: 6px; }
.wire, .tip { --ink: color-mix(in srgb, var(--colour) 70%, var(--text)); }
.wire { fill: none; stroke: var(--ink); stroke-width: 2; }
.wire.far { stroke-dasharray: 6 3; } .wire.gap { stroke-dasharray: 2 3; }
.tip { fill: var(--ink); }
.port { fill: var(--text); }
.used { fill: var(--accent); fill-opacity: .3; stroke: var(--accent); }

@media (max-width: 640px) {
  body { padding: 16px 12px 48px; }
  nav { position: static; }
  nav h2 { width: 100%; }
  th, td { padding-right: 12px; }
  .line { grid-template-columns: 32px minmax(0, 1fr) 40px; }
  .line code { font-size: 12px; }
  .notes { grid-column: 1 / 4; margin: 3px 8px 9px; padding: 6px 8px; }
  .scroll th { white-space: normal; }
}
@media (min-width: 900px) { .scroll > svg { max-width: 100%; height: auto; } }
@media print { nav { position: static; } }
)css"
