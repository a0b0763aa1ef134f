// The study's verdict, figures and findings, and what is known of the run.

const FIRST_FINDINGS = 3;

function showVerdict({ study, title }) {
    const [, judgement, rest] = /^([^:]*:|)(.*)$/s.exec(study.verdict);
    find("#verdict").append(make("span", judgement), visible(rest));
    find("#verdict").className = study.health;
    find("#run").textContent = visible(title);
    if (study.run.program) document.title = `${visible(study.run.program)}: xlact report`;
}

function makeFigure(term, figure, note, alarming = false) {
    return make(alarming ? "div.card.alarming" : "div.card",
        make("dt", term), make("dd.figure", figure), make("dd.quiet.small", note));
}

function makeCacheFigure({ cache_hits: hits = 0, cache_misses: misses = 0 }) {
    if (!hits && !misses) return makeFigure("Persistent cache", "No hits", "and no miss recorded");
    return makeFigure("Persistent cache", sayMany(hits, "hit"), sayMany(misses, "miss", "misses"));
}

function makeClusteringFigure({ clusters = 0, clustered_nodes: inside = 0, unclustered_nodes: outside = 0 }) {
    return makeFigure("Auto-clustering", sayMany(clusters, "cluster"), clusters
        ? `${sayCount(inside)} of ${sayCount(inside + outside)} nodes`
        : "xlact clusters says why");
}

function makeLossFigure({ run, blind }) {
    const lost = (run.dropped ?? 0) + (run.evicted ?? 0);
    const notes = [
        run.dropped && `${sayCount(run.dropped)} dropped`,
        run.evicted && `${sayCount(run.evicted)} removed by retention`,
        run.incomplete && `${sayMany(run.incomplete, "process", "processes")} incomplete`,
        blind,
    ].filter(Boolean);
    const figure = lost ? sayCount(lost) : notes.length ? "Unknown" : "None";
    return makeFigure("Events lost", figure, notes.join(", ") || "the record is whole", notes.length > 0);
}

function showFigures(study) {
    const run = study.run;
    if (!run.processes) return;
    const eager = run.eager_compilations ? `, ${sayCount(run.eager_compilations)} of single ops` : "";
    find("#figures").append(
        makeFigure("Compiling", sayDuration(run.compiling_us),
            `${sayShare(run.compiling_us, run.wall_us)} of ${sayDuration(run.wall_us)}`),
        makeFigure("Compilations", sayCount(run.compilations),
            `in ${sayMany(run.processes, "process", "processes")}${eager}`),
        makeCacheFigure(run),
        ...(study.clustering.graphs ? [makeClusteringFigure(study.clustering)] : []),
        makeLossFigure(study));
}

function makeFinding({ cost_us, text, evidence = [], remedy = [] }) {
    return make("li.card",
        make("div.cost", cost_us > 0 && sayDuration(cost_us)),
        make("div", make("h3", text),
            ...evidence.map((line) => makeSentence("p.evidence", line)),
            ...remedy.map((line) => makeSentence("p.remedy", line))));
}

function showFindings({ study: { findings }, left_out }) {
    const section = find("#findings");
    section.hidden = findings.length + left_out.findings === 0;
    section.append(makeMoreButton(findings.length, FIRST_FINDINGS, (count) =>
        find("#findings ol").replaceChildren(...findings.slice(0, count).map(makeFinding))));
    noteLeftOut(section, left_out.findings, "findings");
}

function showSpread({ spread, shared_cache: cache }) {
    if (!spread) return;
    find("#spread").hidden = false;
    find("#spread").append(make("p", spread.text),
        ...(cache ? [make("p", cache.text), make("p.remedy", cache.remedy)] : []));
}

function showRecord({ study: { run, jit_levels = [] }, version }) {
    find("#record dl").append(...makeFacts([
        ["Run", [run.run, run.run_name].filter(Boolean).join(", ")],
        ["Program", run.program],
        ["Framework", [run.framework, run.framework_version].filter(Boolean).join(" ")],
        ["Flags", run.flags],
        ["JIT level", jit_levels.join(", ")],
        run.hosts > 1 ? ["Hosts", sayCount(run.hosts)] : ["Host", run.host],
        ["Started", run.started],
        ["State", run.state],
        ["Exit status", run.exit_status?.toString()],
        ["Report by", `xlact ${version}`],
    ]));
}
