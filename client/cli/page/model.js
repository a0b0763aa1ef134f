// The compilations, from the columns that timeline.c writes. A bar is an index into them, and
// times are microseconds since the run's start.

const MARK_AGAIN = 1, MARK_CACHED = 2, MARK_EAGER = 4;
const TEXT_COLUMNS = ["name", "site", "annotation", "cause", "detail", "error"];
const SEARCHED_COLUMNS = ["name", "site", "annotation"];

// Each has a colour of its name in page.css.
const CATEGORIES = ["first", "shape", "dtype", "value", "structure", "placement", "config",
    "new_function", "guard", "unknown", "failed", "unfinished"];

// Compilations that overlap in one process are stacked, up to so many rows.
const LANE_MAX_ROWS = 8;

// The first index up to `count` for which `isPast` holds, as it does for all later ones.
function bisect(count, isPast) {
    let low = 0;
    for (let high = count; low < high;) {
        const middle = (low + high) >> 1;
        if (isPast(middle)) high = middle; else low = middle + 1;
    }
    return low;
}

function startsOf(gaps, room = gaps.length) {
    const starts = new Float64Array(room);
    gaps.reduce((before, gap, i) => (starts[i] = before + gap), 0);
    return starts;
}

class Model {
    constructor({ bars, processes, origin_us, study }) {
        this.columns = bars;
        this.processes = processes;
        this.finished = bars.gap_us.length;
        this.unfinished = study.unfinished;
        this.count = this.finished + this.unfinished.length;
        this.starts = startsOf(bars.gap_us, this.count);
        this.addUnfinished(origin_us);
        this.ends = this.starts.map((start, bar) => start + bars.length_us[bar]);
        this.categories = new Uint8Array(this.count).map((_, bar) => this.categorize(bar));
        this.order = Array.from(this.starts.keys()).sort((a, b) => this.starts[a] - this.starts[b]);
        this.lanes = this.stack();
        this.dimmed = new Uint8Array(this.count);
    }

    addUnfinished(originUs) {
        const indexes = new Map(this.processes.map((process, i) => [process.producer, i]));
        this.unfinished.forEach((start, i) => {
            if (!indexes.has(start.producer)) indexes.set(start.producer, this.processes.push(start) - 1);
            this.starts[this.finished + i] = start.started_us - originUs;
            this.columns.length_us.push(start.elapsed_us);
            this.columns.process.push(indexes.get(start.producer));
            this.columns.marks.push(0);
            for (const name of TEXT_COLUMNS) {
                const column = this.columns[name];
                column.indexes[this.finished + i] = column.values.push(start[name] ?? "") - 1;
            }
        });
    }

    text(name, bar) {
        const column = this.columns[name];
        return column.values[column.indexes[bar] ?? 0];
    }

    categorize(bar) {
        const again = this.columns.marks[bar] & MARK_AGAIN;
        const name = bar >= this.finished ? "unfinished" : this.text("error", bar) ? "failed"
            : this.text("cause", bar) || (again ? "unknown" : "first");
        return CATEGORIES.indexOf(CATEGORIES.includes(name) ? name : "unknown");
    }

    // A row has its bars in order, and with each how far it or any earlier one reaches.
    stack() {
        const lanes = this.processes.map((process) => ({ process, rows: [] }));
        for (const bar of this.order) {
            const rows = lanes[this.columns.process[bar]].rows;
            let row = rows.find(({ reaches }) => reaches.at(-1) <= this.starts[bar]);
            if (!row && rows.length < LANE_MAX_ROWS) rows.push({ bars: [], reaches: [] });
            row ??= rows.at(-1);
            row.bars.push(bar);
            row.reaches.push(Math.max(row.reaches.at(-1) ?? -Infinity, this.ends[bar]));
        }
        const rank = ({ process }) => process.rank ?? -1;
        return lanes.filter(({ rows }) => rows.length).sort((a, b) => rank(a) - rank(b));
    }

    // Calls visit(bar) for the row's bars that touch these times.
    visitRow({ bars, reaches }, fromUs, toUs, visit) {
        let i = bisect(bars.length, (each) => reaches[each] >= fromUs);
        for (; i < bars.length && this.starts[bars[i]] <= toUs; i++) {
            if (this.ends[bars[i]] >= fromUs) visit(bars[i]);
        }
    }

    // Dims the bars that lack the text or are of a hidden category. Returns how many are not.
    filter(wanted, hiddenCategories) {
        const lower = wanted.toLowerCase();
        const tests = SEARCHED_COLUMNS.map((name) => this.columns[name]).map(({ values, indexes }) =>
            ({ indexes, has: values.map((value) => value.toLowerCase().includes(lower)) }));
        let matches = 0;
        for (let bar = 0; bar < this.count; bar++) {
            const found = tests.some(({ indexes, has }) => has[indexes[bar] ?? 0]);
            this.dimmed[bar] = !found || hiddenCategories.has(this.categories[bar]);
            matches += !this.dimmed[bar];
        }
        return matches;
    }

    describe(bar) {
        const marks = this.columns.marks[bar], start = this.unfinished[bar - this.finished];
        const process = this.processes[this.columns.process[bar]];
        const ending = !start ? "" : start.in_progress ? " so far: still compiling" : ": never finished";
        return [
            ["Took", sayDuration(this.columns.length_us[bar]) + ending],
            ["Began at", sayMoment(this.starts[bar], 1e3)],
            ["Site", this.text("site", bar)],
            ["Annotation", this.text("annotation", bar)],
            ["Cause", this.text("cause", bar) || (marks & MARK_AGAIN && "not recorded")],
            ["Detail", this.text("detail", bar)],
            ["Error", this.text("error", bar)],
            ["Cache", marks & MARK_CACHED && "from the persistent cache"],
            ["Kind", marks & MARK_EAGER && "a single op of eager code"],
            ["Process", [process.program, `pid ${process.pid}`, sayRank(process), process.host]
                .filter(Boolean).join(", ")],
        ];
    }
}

function sayRank({ rank }) {
    return rank === undefined ? "" : `rank ${rank}`;
}
