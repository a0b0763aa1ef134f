// Joins the two charts to the pointer, the keyboard, the buttons and the filters.

const COLOURS = [...CATEGORIES, "text", "quiet", "line", "accent", "wash", "on-bar"];
const DRAG_MIN_PIXELS = 4;

function makeSwatch(category) {
    const swatch = make("span.swatch");
    swatch.style.background = `var(--${CATEGORIES[category]})`;
    return swatch;
}

class Timeline {
    constructor(data) {
        const model = this.model = new Model(data);
        const firstUs = Math.min(model.starts[model.order[0]], 0), { run } = data.study;
        const lastUs = model.ends.reduce((a, b) => Math.max(a, b), run.runs === 1 ? run.wall_us : 0);
        this.viewport = new Viewport(firstUs, lastUs, () => this.invalidate());
        this.lanes = new Lanes(model, this.viewport);
        this.curve = new Curve(data.curve, this.viewport);
        this.selected = -1;
        this.matches = model.count;
        this.hiddenCategories = new Set();

        find("#timeline").hidden = false;
        this.showLegend();
        this.noteLimits(data);
        this.listenToPointer(find("#charts"));
        this.listenToControls();
        new ResizeObserver(() => this.invalidate()).observe(find("#charts"));
        this.draw();
    }

    invalidate() {
        this.frame ||= requestAnimationFrame(() => this.draw());
    }

    draw() {
        this.frame = 0;
        const style = getComputedStyle(document.documentElement), { viewport, curve } = this;
        const colours = Object.fromEntries(COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]));
        viewport.width = this.lanes.scroller.clientWidth;
        this.lanes.draw(colours, this.selected);
        curve.draw(colours);

        const moment = (us) => sayMoment(us, viewport.stepUs / 10);
        const compilingUs = curve.totalAt(viewport.toUs) - curve.totalAt(viewport.fromUs);
        const matches = `; ${sayCount(this.matches)} of ${sayCount(this.model.count)} match`;
        find("#range").textContent = `${moment(viewport.fromUs)} to ${moment(viewport.toUs)}: ` +
            `compiling for ${sayDuration(compilingUs)} (${sayShare(compilingUs, viewport.spanUs)})` +
            (this.matches < this.model.count ? matches : "");
    }

    showLegend() {
        const counts = CATEGORIES.map(() => 0);
        for (const category of this.model.categories) counts[category]++;
        counts.forEach((count, category) => {
            const button = makeButton("button", () => {
                const shown = this.hiddenCategories.delete(category);
                if (!shown) this.hiddenCategories.add(category);
                button.setAttribute("aria-pressed", shown);
                this.filter();
            }, makeSwatch(category), `${CATEGORIES[category]} `, make("span.quiet", sayCount(count)));
            button.setAttribute("aria-pressed", true);
            if (count) find("#legend").append(button);
        });
    }

    noteLimits({ bars_left_out, bars_left_out_us, longest_left_out_us, left_out }) {
        noteLeftOut(find("#timeline"), left_out.unfinished, "unfinished compilations");
        if (!bars_left_out) return;
        find("#timeline").append(make("p.left-out",
            `The timeline has the ${sayCount(this.model.finished)} longest compilations. It leaves out ` +
            `${sayCount(bars_left_out)} of at most ${sayDuration(longest_left_out_us)} each, ` +
            `${sayDuration(bars_left_out_us)} in all, which everything else on this page counts. ` +
            "To see them, narrow the report with --since, --until or --pid."));
    }

    filter() {
        this.matches = this.model.filter(find("#find").value, this.hiddenCategories);
        this.invalidate();
    }

    lookFor(text) {
        find("#find").value = text;
        this.filter();
        find("#timeline").scrollIntoView();
    }

    describe(element, bar) {
        element.hidden = bar < 0;
        if (bar < 0) return;
        element.replaceChildren(
            make("h3", makeSwatch(this.model.categories[bar]), this.model.text("name", bar) || "(unnamed)"),
            make("dl.facts", ...makeFacts(this.model.describe(bar))));
    }

    select(bar) {
        this.selected = bar;
        this.describe(find("#selected"), bar);
        this.invalidate();
    }

    // To the next that is not dimmed: after the selected one, or else from the view's edge.
    step(direction) {
        const { model, viewport } = this, { order } = model;
        const edgeUs = direction > 0 ? viewport.fromUs : viewport.toUs;
        let place = this.selected >= 0 ? order.indexOf(this.selected) + direction
            : bisect(order.length, (each) => model.starts[order[each]] >= edgeUs) - (direction < 0);
        while (model.dimmed[order[place]]) place += direction;
        const bar = order[place];
        if (bar === undefined) return;
        this.select(bar);
        this.lanes.scrollTo(bar);
        if (model.starts[bar] > viewport.toUs || model.ends[bar] < viewport.fromUs) {
            viewport.show(model.starts[bar] - viewport.spanUs / 2, viewport.spanUs);
        }
    }

    fitSelected() {
        if (this.selected < 0) return;
        const lengthUs = this.model.columns.length_us[this.selected];
        this.viewport.show(this.model.starts[this.selected] - lengthUs, 3 * lengthUs);
    }

    barUnder(event) {
        const { left, top, bottom } = this.lanes.canvas.getBoundingClientRect();
        const inside = event.clientY >= top && event.clientY < bottom;
        return inside ? this.lanes.barAt(event.clientX - left, event.clientY - top) : -1;
    }

    hover(event) {
        const tip = find("#tip");
        this.describe(tip, this.barUnder(event));
        const below = event.clientY + 16, above = event.clientY - 12 - tip.offsetHeight;
        tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 20)}px`;
        tip.style.top = `${below + tip.offsetHeight > innerHeight ? Math.max(above, 0) : below}px`;
    }

    // The wheel scrolls as usual over the labels, and once there is nothing to zoom out to.
    turnWheel(event) {
        const { viewport } = this, x = event.clientX - this.lanes.canvas.getBoundingClientRect().left;
        const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32;
        if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
            viewport.pan(event.deltaX * pixels * viewport.usPerPixel);
        } else if (x >= MARGIN_LEFT && (event.deltaY < 0 || viewport.spanUs < viewport.wholeUs)) {
            viewport.zoom(2 ** (-event.deltaY * pixels / 200), viewport.timeAt(x));
        } else {
            return;
        }
        event.preventDefault();
        find("#tip").hidden = true;
    }

    listenToPointer(charts) {
        let grip = null;
        charts.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
        charts.addEventListener("pointerdown", (event) => {
            if (event.button !== 0 || event.target.tagName !== "CANVAS") return;
            grip = { x: event.clientX, y: event.clientY, moved: false };
            charts.setPointerCapture(event.pointerId);
        });
        charts.addEventListener("pointermove", (event) => {
            if (!grip) return this.hover(event);
            const across = grip.x - event.clientX, down = grip.y - event.clientY;
            if (!grip.moved && Math.hypot(across, down) < DRAG_MIN_PIXELS) return;
            grip = { x: event.clientX, y: event.clientY, moved: true };
            find("#tip").hidden = true;
            this.lanes.scroller.scrollTop += down;
            this.viewport.pan(across * this.viewport.usPerPixel);
        });
        charts.addEventListener("pointerup", (event) => {
            if (grip && !grip.moved) this.select(this.barUnder(event));
        });
        charts.addEventListener("lostpointercapture", () => (grip = null));
        charts.addEventListener("pointerleave", () => (find("#tip").hidden = true));
        charts.addEventListener("dblclick", () => this.fitSelected());
        this.lanes.scroller.addEventListener("scroll", () => this.invalidate());
    }

    listenToControls() {
        const { viewport } = this;
        const controls = [
            ["#zoom-in", ["+", "="], () => viewport.zoom(2)],
            ["#zoom-out", ["-"], () => viewport.zoom(1 / 2)],
            ["#zoom-all", ["0", "Home"], () => viewport.zoom(0)],
            ["#earlier", ["ArrowLeft"], () => viewport.pan(-viewport.spanUs / 4)],
            ["#later", ["ArrowRight"], () => viewport.pan(viewport.spanUs / 4)],
            [null, ["ArrowUp"], () => this.lanes.scroller.scrollBy(0, -2 * ROW_HEIGHT)],
            [null, ["ArrowDown"], () => this.lanes.scroller.scrollBy(0, 2 * ROW_HEIGHT)],
            [null, ["n"], () => this.step(1)],
            [null, ["p"], () => this.step(-1)],
            [null, ["Enter"], () => this.fitSelected()],
            [null, ["Escape"], () => this.select(-1)],
        ];
        for (const [button, , action] of controls) {
            if (button) find(button).addEventListener("click", action);
        }
        find("#charts").addEventListener("keydown", (event) => {
            const [, , action] = controls.find(([, keys]) => keys.includes(event.key)) ?? [];
            if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
            event.preventDefault();
            action();
        });
        find("#find").addEventListener("input", () => this.filter());
        find("#find").addEventListener("keydown", (event) => event.key === "Enter" && this.step(1));
    }
}
