// The chart of cumulative compile time, in which overlaps count once, and the axis of time.

const CURVE_HEIGHT = 124, CURVE_TOP = 14, CURVE_BOTTOM = 100;

class Curve {
    constructor(columns, viewport) {
        this.columns = columns;
        this.viewport = viewport;
        this.starts = startsOf(columns.gap_us);
        this.totals = startsOf(columns.covered_us);
    }

    // How long anything had been compiling by then.
    totalAt(us) {
        const step = bisect(this.starts.length, (each) => this.starts[each] > us) - 1;
        if (step < 0) return 0;
        const done = Math.min((us - this.starts[step]) / this.columns.length_us[step], 1);
        return this.totals[step] - (1 - done) * this.columns.covered_us[step];
    }

    // It fills the height with what is in view, so that it keeps its detail at any zoom.
    draw(colours) {
        const { viewport } = this, pen = blankCanvas(find("#curve"), viewport.width, CURVE_HEIGHT);
        const low = this.totalAt(viewport.fromUs), high = this.totalAt(viewport.toUs);
        const scale = (CURVE_BOTTOM - CURVE_TOP) / (high - low || 1), line = new Path2D();
        for (let x = MARGIN_LEFT; x <= viewport.right; x++) {
            line.lineTo(x, CURVE_BOTTOM - (this.totalAt(viewport.timeAt(x)) - low) * scale);
        }
        const area = new Path2D(line);
        area.lineTo(viewport.right, CURVE_BOTTOM);
        viewport.drawGrid(pen, colours, CURVE_BOTTOM + 4);
        pen.fillRect(MARGIN_LEFT, CURVE_BOTTOM, viewport.right - MARGIN_LEFT, 1);
        pen.fillStyle = colours.wash;
        pen.fill(area);
        pen.strokeStyle = colours.accent;
        pen.lineWidth = 1.5;
        pen.stroke(line);
        this.drawLabels(pen, colours, low, high);
    }

    drawLabels(pen, colours, low, high) {
        const { viewport } = this;
        pen.fillStyle = colours.text;
        pen.fillText("Cumulative", 12, 48);
        pen.fillText("compile time", 12, 64);
        pen.fillStyle = colours.quiet;
        pen.textAlign = "right";
        if (high > low) pen.fillText(sayDuration(high), MARGIN_LEFT - 8, CURVE_TOP);
        pen.fillText(low ? sayDuration(low) : "0", MARGIN_LEFT - 8, CURVE_BOTTOM - 4);
        pen.textAlign = "center";
        for (const us of viewport.ticks()) {
            const text = sayMoment(us, viewport.stepUs), half = pen.measureText(text).width / 2;
            pen.fillText(text, Math.min(viewport.xOf(us), viewport.width - half - 2), CURVE_BOTTOM + 14);
        }
    }
}
