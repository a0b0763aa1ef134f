// The chart of compilations by process. A frame fills at most a few rectangles for each pixel of
// a row that is in view, however many compilations there are.

const ROW_HEIGHT = 22, LANE_PADDING = 5;
const LABEL_MIN_PIXELS = 40, REACH_PIXELS = 3;

class Lanes {
    constructor(model, viewport) {
        this.model = model;
        this.viewport = viewport;
        this.canvas = find("#lanes");
        this.scroller = find("#scroller");
        let top = 0;
        for (const lane of model.lanes) {
            lane.top = top;
            lane.bottom = top += lane.rows.length * ROW_HEIGHT + 2 * LANE_PADDING;
        }
        find("#extent").style.height = `${top}px`;
    }

    draw(colours, selected) {
        const { clientHeight: height, scrollTop } = this.scroller, { width } = this.viewport;
        const pen = blankCanvas(this.canvas, width, height);
        this.viewport.drawGrid(pen, colours, height);
        for (const lane of this.model.lanes) {
            if (lane.bottom < scrollTop || lane.top > scrollTop + height) continue;
            const top = lane.top - scrollTop + LANE_PADDING;
            pen.fillStyle = colours.line;
            pen.fillRect(0, lane.bottom - scrollTop - 1, width, 1);
            pen.fillStyle = colours.text;
            const { process } = lane, who = sayRank(process) || process.pid;
            drawLabel(pen, `${who} \u00b7 ${process.program ?? ""}`, 12, top + ROW_HEIGHT / 2, MARGIN_LEFT - 20);
            lane.rows.forEach((row, i) => this.drawRow(pen, colours, row, top + i * ROW_HEIGHT, selected));
        }
    }

    // Of the bars that start in one pixel it draws the longest that is not dimmed.
    drawRow(pen, colours, row, top, selected) {
        const { model, viewport } = this, { starts, dimmed } = model, lengths = model.columns.length_us;
        const { fromUs, usPerPixel } = viewport;
        let best = -1, bestPixel = NaN, hasSelected = false;
        model.visitRow(row, fromUs, viewport.toUs, (bar) => {
            const pixel = Math.floor((starts[bar] - fromUs) / usPerPixel);
            hasSelected ||= bar === selected;
            if (pixel !== bestPixel) {
                if (best >= 0) this.drawBar(pen, colours, best, top);
                best = bar;
                bestPixel = pixel;
            } else if ((dimmed[best] - dimmed[bar] || lengths[bar] - lengths[best]) > 0) {
                best = bar;
            }
        });
        if (best >= 0) this.drawBar(pen, colours, best, top);
        if (!hasSelected) return;
        const [left, width] = this.extentOf(selected);
        pen.strokeStyle = colours.text;
        pen.lineWidth = 2;
        pen.strokeRect(left - 1, top, width + 2, ROW_HEIGHT);
    }

    // One that is wide enough gives up a pixel, which parts it from the next.
    extentOf(bar) {
        const { model, viewport } = this;
        const left = Math.floor(Math.max(viewport.xOf(model.starts[bar]), MARGIN_LEFT));
        const width = Math.floor(Math.min(viewport.xOf(model.ends[bar]), viewport.right)) - left;
        return [left, width > 3 ? width - 1 : Math.max(width, 1)];
    }

    drawBar(pen, colours, bar, top) {
        const { model } = this, [left, width] = this.extentOf(bar);
        const colour = model.dimmed[bar] ? colours.line : colours[CATEGORIES[model.categories[bar]]];
        const hollow = bar >= model.finished && width > 3;
        pen.fillStyle = colour;
        if (hollow) {
            pen.strokeStyle = colour;
            pen.lineWidth = 1;
            pen.setLineDash([4, 2]);
            pen.strokeRect(left + 0.5, top + 1.5, width - 1, ROW_HEIGHT - 3);
            pen.setLineDash([]);
        } else {
            pen.fillRect(left, top + 1, width, ROW_HEIGHT - 2);
        }
        if (width < LABEL_MIN_PIXELS) return;
        pen.fillStyle = model.dimmed[bar] ? colours.quiet : hollow ? colour : colours["on-bar"];
        drawLabel(pen, model.text("name", bar), left + 4, top + ROW_HEIGHT / 2, width - 7);
    }

    // The bar at or near a point of the canvas, or -1. Of several it is the one that is drawn.
    barAt(x, y) {
        const { model, viewport } = this, depth = y + this.scroller.scrollTop;
        const lane = model.lanes.find(({ bottom }) => bottom > depth);
        if (!lane || x < MARGIN_LEFT - REACH_PIXELS) return -1;
        const index = Math.floor((depth - lane.top - LANE_PADDING) / ROW_HEIGHT);
        const row = lane.rows[clamp(index, 0, lane.rows.length - 1)];
        let best = -1, bestScore = Infinity;
        model.visitRow(row, viewport.timeAt(x - REACH_PIXELS), viewport.timeAt(x + REACH_PIXELS), (bar) => {
            const [left, width] = this.extentOf(bar), pixel = Math.floor(x);
            const distance = Math.max(left - pixel, pixel - (left + width - 1), 0);
            const score = distance + model.dimmed[bar] / 2 + 1 / (3 + model.columns.length_us[bar]);
            if (score < bestScore) [best, bestScore] = [bar, score];
        });
        return best;
    }

    scrollTo(bar) {
        const process = this.model.processes[this.model.columns.process[bar]];
        const lane = this.model.lanes.find((each) => each.process === process), { scroller } = this;
        scroller.scrollTop = clamp(scroller.scrollTop, lane.bottom - scroller.clientHeight, lane.top);
    }
}
