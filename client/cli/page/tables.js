// The study's lists, as tables that sort by any column.

const FIRST_ROWS = 12;

const textColumn = (heading, value, say = (text) => text) => ({ heading, value, say, sign: 1 });
const numberColumn = (heading, key, say) => ({ heading, value: (row) => row[key] ?? 0, say, sign: -1 });
const countColumn = (heading, key) => numberColumn(heading, key, sayCount);
const timeColumn = (heading, key) => numberColumn(heading, key, (us) => (us ? sayDuration(us) : "0"));
const collator = new Intl.Collator("en", { numeric: true });

// It starts sorted by its first column. Numbers go largest first until they are clicked again.
function showTable(name, { study, left_out }, columns) {
    const rows = [...study[name]], section = find(`#${name}`), body = make("tbody");
    const kindOf = (column) => (column.sign < 0 ? ".number" : "");
    const makeRow = (row) => make("tr", ...columns.map(
        (column) => make("td" + kindOf(column), column.say(column.value(row) ?? ""))));
    const show = (count) => body.replaceChildren(...rows.slice(0, count).map(makeRow));
    const headings = columns.map((column, i) =>
        make("th" + kindOf(column), makeButton("button", () => sortBy(i), column.heading)));

    let sorted = {};
    function sortBy(i) {
        const { value, sign } = columns[i], direction = sorted.i === i ? -sorted.direction : sign;
        const compare = sign < 0 ? (a, b) => a - b : collator.compare;
        rows.sort((a, b) => direction * compare(value(a) ?? "", value(b) ?? ""));
        headings[sorted.i]?.removeAttribute("aria-sort");
        headings[i].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
        sorted = { i, direction };
        show(body.children.length);
    }
    sortBy(0);
    section.hidden = rows.length + left_out[name] === 0;
    section.append(make("div.card.table", make("table", make("thead", make("tr", ...headings)), body)),
        makeMoreButton(rows.length, FIRST_ROWS, show));
    noteLeftOut(section, left_out[name], name);
}

function showWorkers(data) {
    const { spread, stragglers } = data.study;
    const lateHosts = new Set(stragglers.map(({ host }) => host ?? ""));
    const lateRanks = new Set(stragglers.map(({ rank, host }) => `${rank} ${host}`));
    const figures = [
        timeColumn("Time", "compile_time_us"),
        countColumn("Compiled", "compilations"),
        countColumn("Again", "recompilations"),
        countColumn("Cache hits", "cache_hits"),
    ];
    const host = textColumn("Host", (row) => row.host);
    const mark = (isLate) => textColumn("Straggler", (row) => (isLate(row) ? "yes" : ""));
    if (spread.hosts > 1 && spread.hosts !== spread.ranks) {
        showTable("hosts", data, [...(spread.ranks ? [timeColumn("Slowest rank", "longest_us")] : []),
            ...figures, host, mark((row) => lateHosts.has(row.host))]);
    }
    showTable("ranks", data, [...figures, numberColumn("Rank", "rank", String), host,
        mark((row) => lateRanks.has(`${row.rank} ${row.host}`))]);
}

// A function's name calls lookFor(name).
function showTables(data, lookFor) {
    const sayCauses = ({ causes, eager }) =>
        [...new Set(causes.map(({ cause }) => cause)), eager && "(single op)"].filter(Boolean).join(" ");
    showTable("functions", data, [
        timeColumn("Time", "compile_time_us"),
        countColumn("Compiled", "compilations"),
        countColumn("Again", "recompilations"),
        timeColumn("Time again", "lost_us"),
        countColumn("Cache hits", "cache_hits"),
        textColumn("Function", (row) => row.name,
            (name) => makeButton("button", () => lookFor(name), name || "(unnamed)")),
        textColumn("Site", (row) => row.site ?? row.definition),
        textColumn("Annotation", (row) => row.annotation),
        textColumn("Causes", sayCauses),
    ]);
    showTable("remarks", data, [
        countColumn("Count", "count"),
        textColumn("Remark", (row) => row.warning),
        textColumn("Name", (row) => row.name),
        textColumn("Site", (row) => row.site),
        textColumn("Text", (row) => row.debug_information),
    ]);
    showTable("passes", data, [
        timeColumn("Own time", "own_us"),
        timeColumn("Total time", "total_us"),
        countColumn("Runs", "runs"),
        countColumn("Changed", "changed"),
        countColumn("Failed", "failed"),
        textColumn("Pass", (row) => row.name),
        textColumn("Pipeline", (row) => row.pipeline),
    ]);
}
